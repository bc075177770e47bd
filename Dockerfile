ARG BASE=node:24-slim
# The image has no native code of its own, so one build serves every platform.
ARG BUILD_BASE=${BASE}

FROM ${BUILD_BASE} AS build
# As below, so that a Node which lacks the option fails here and not in a pod.
ENV NODE_OPTIONS=--max-old-space-size-percentage=75
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN node --import tsx scripts/build-image.ts /app

FROM ${BASE}
LABEL org.opencontainers.image.title="upbeat" org.opencontainers.image.licenses="Apache-2.0"
# By itself, Node would keep the heap to half of the container's memory limit.
ENV NODE_ENV=production NODE_OPTIONS=--max-old-space-size-percentage=75
WORKDIR /app
COPY --from=build /app .
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 6443 8080
ENTRYPOINT ["node", "/app/dist/upbeat.js"]
CMD ["serve"]
