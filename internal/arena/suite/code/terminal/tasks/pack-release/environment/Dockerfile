FROM debian:bookworm-slim
WORKDIR /app
COPY files/ ./
RUN sh setup.sh && rm setup.sh
