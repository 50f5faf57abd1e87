FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends git
WORKDIR /app
COPY files/ ./
RUN sh setup.sh && rm setup.sh
