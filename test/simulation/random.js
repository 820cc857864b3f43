/** A small, fast generator (sfc32). Neighbouring seeds give unrelated numbers. */
export function seeded(seed) {
  let [a, b, c, counter] = [0x9e3779b9, seed >>> 0, Math.floor(seed / 2 ** 32), 1];
  const random = () => {
    const sum = (a + b + counter++) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + sum) | 0;
    return (sum >>> 0) / 2 ** 32;
  };
  for (let round = 0; round < 15; round++) random();

  random.below = (count) => Math.floor(random() * count);
  random.oneIn = (count) => random() * count < 1;
  random.among = (values) => values[random.below(values.length)];
  random.list = (most, make) => Array.from({ length: random.below(most + 1) }, make);
  return random;
}

/** A list for `among`, in which each value appears as often as its weight. */
export const weighted = (...pairs) => pairs.flatMap(([value, weight]) => Array(weight).fill(value));
