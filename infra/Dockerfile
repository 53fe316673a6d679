# From the repository's root: docker build -f infra/Dockerfile -t postrider .
#
# The image holds no config. Put yours in the working folder, either by mounting it on /opt/postrider/app
# or with an image of your own:
#
#   FROM postrider
#   COPY postrider.config.ts ./
#
# It can import "postrider" and "zod". For other packages, copy their node_modules beside it.

FROM node:24-slim AS build
WORKDIR /opt/postrider
COPY . .
RUN npm ci --ignore-scripts && npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
ENV NODE_ENV=production
# Node sizes its space for young objects by the memory limit: slow under a small limit, and wasteful with none.
ENV NODE_OPTIONS=--max-semi-space-size=32
COPY --from=build /opt/postrider/package.json /opt/postrider/LICENSE /opt/postrider/
COPY --from=build /opt/postrider/node_modules /opt/postrider/node_modules
COPY --from=build /opt/postrider/dist /opt/postrider/dist
RUN ln -s /opt/postrider/dist/apps/cli/src/main.js /usr/local/bin/postrider
WORKDIR /opt/postrider/app
# The image's "node" user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 8080 8081
ENTRYPOINT ["postrider"]
CMD ["start"]
