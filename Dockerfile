# A Sotto server. This file has not been run by a Docker engine; its steps have, on a minimal Debian 13.

FROM debian:13-slim AS base
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates ffmpeg nodejs \
 && rm -rf /var/lib/apt/lists/*

FROM base AS build
RUN apt-get update && apt-get install --yes --no-install-recommends npm
WORKDIR /source
COPY . .
# It installs Debian's compilers, builds, and lays the product out in dist/.
RUN npm run prepare

FROM base
COPY --from=build /source/bin /opt/sotto/bin
COPY --from=build /source/dist /opt/sotto/dist
COPY --from=build /source/package.json /source/LICENSE /source/THIRD_PARTY_NOTICES.md /opt/sotto/
RUN ln -s /opt/sotto/bin/sotto.mjs /usr/local/bin/sotto \
 && useradd --system sotto \
 && install -d -m 700 -o sotto /var/lib/sotto
USER sotto
ENV SOTTO_DATA=/var/lib/sotto SOTTO_HOST=0.0.0.0
VOLUME /var/lib/sotto
EXPOSE 8080/tcp 8080/udp
ENTRYPOINT ["sotto"]
CMD ["serve"]
