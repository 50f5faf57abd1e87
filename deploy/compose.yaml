# docs/deploy.md has the steps.
name: skillforest

x-contained: &contained
  image: skillforest
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: ["/tmp:size=64m"]
  pids_limit: 4096

services:
  validator:
    <<: *contained
    command: [validator, --config, /config/validator.toml]
    environment:
      OPENAI_API_KEY:
      SKILLFOREST_ADMIN_TOKEN:
      TMPDIR: /scratch
    ports: ["8091:8091"]
    tmpfs: ["/tmp:size=64m", "/scratch:size=4g,exec,mode=1777"]
    volumes:
      - validator:/data
      - ./config:/config:ro
    stop_grace_period: 1m

  # One challenge alone, for a master on this machine: docker compose up challenge
  challenge:
    <<: *contained
    profiles: [challenge]
    environment:
      CHALLENGE_SHARED_TOKEN:
      OPENAI_BASE_URL:
      OPENAI_MODEL:
      OPENAI_API_KEY:
    ports: ["127.0.0.1:8000:8000"]
    volumes:
      - challenge:/data

volumes:
  validator:
  challenge:
