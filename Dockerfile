# A takeback worker. The base image must have glibc: Temporal's native core does not run on Alpine.
FROM node:22.22.0-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:22.22.0-bookworm-slim
# The native core trusts the system's certificates, which the slim image lacks.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY --from=build /src/package.json ./
COPY --from=build /src/node_modules node_modules
COPY --from=build /src/dist dist
COPY deploy/takeback.config.js deploy/plan.json deploy/healthcheck.js deploy/
RUN chmod +x dist/apps/cli/main.js && ln -s /app/dist/apps/cli/main.js /usr/local/bin/takeback && install -d -o node -g node /data
USER node
ENV NODE_ENV=production NOTES_DIR=/data
HEALTHCHECK --interval=15s --timeout=10s --start-period=30s CMD ["node", "deploy/healthcheck.js"]
CMD ["takeback", "worker", "--config", "deploy/takeback.config.js"]
