# Build from the top of the checkout: docker build -f deploy/Dockerfile -t deskhand .
FROM python:3.12-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY agent agent
COPY gateway gateway
COPY deskhand_client deskhand_client
COPY prompts prompts
COPY skills skills
RUN python -m venv /opt/deskhand && /opt/deskhand/bin/pip install --no-cache-dir -c constraints.txt .

FROM python:3.12-slim-bookworm
COPY --from=build /opt/deskhand /opt/deskhand
# adbutils brings an adb that can pair, but only for x86-64. Elsewhere Debian's serves USB and plain TCP.
RUN /opt/deskhand/bin/python -c 'import adbutils; adbutils.adb_path()' \
    || { apt-get update && apt-get install -y --no-install-recommends adb && rm -rf /var/lib/apt/lists/*; }
RUN useradd --uid 1000 --create-home deskhand \
    && install -d -m 700 -o deskhand -g deskhand /data /home/deskhand/.android
ENV PATH=/opt/deskhand/bin:$PATH DESKHAND_HOME=/data
USER 1000:1000
WORKDIR /home/deskhand
# The second holds the adb key. Without it, the phone asks again after every new container.
VOLUME ["/data", "/home/deskhand/.android"]
HEALTHCHECK --interval=60s --start-period=30s CMD ["deskhand", "daemon", "status"]
ENTRYPOINT ["deskhand"]
CMD ["daemon", "run"]
