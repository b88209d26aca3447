# `docker compose up` attacks three competitions, prints the comparison, and leaves the server running at
# http://127.0.0.1:8000. The server makes the admin token and saves it in the `home` volume.
name: trueboard

x-trueboard: &trueboard
  build: .
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-host-step: &host-step
  <<: *trueboard
  networks: [public]
  volumes: ["home:/data:ro"]
  environment:
    TRUEBOARD_URL: http://server:8000
    TRUEBOARD_ADMIN_TOKEN_FILE: /data/admin-token

services:
  database:
    image: postgres:17
    # It asks for no password, since the server alone shares its network.
    networks: [storage]
    environment:
      POSTGRES_USER: trueboard
      POSTGRES_HOST_AUTH_METHOD: trust
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, trueboard]
      interval: 2s
      retries: 60

  server:
    <<: *trueboard
    command: [trueboard, serve, --host, 0.0.0.0, --port, "8000"]
    networks: [public, storage]
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["home:/data"]
    environment:
      TRUEBOARD_HOME: /data
      TRUEBOARD_DATABASE_URL: postgresql://trueboard@database/trueboard
      TRUEBOARD_LOG_REQUESTS: "false"
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/ready', trust_env=False).raise_for_status()"]
      interval: 2s
      retries: 60
    depends_on:
      database: {condition: service_healthy}

  create:
    <<: *host-step
    command:
      - sh
      - -ec
      - |
        for kind in exact split gaussian; do
          trueboard delete compose-demo-$$kind --yes 2>/dev/null || true  # left by an earlier run
          trueboard create compose-demo-$$kind --mechanism $$kind --submissions 2000
        done
    depends_on:
      server: {condition: service_healthy}

  # It has neither the storage network nor the volume with the token.
  attacker:
    <<: *trueboard
    networks: [public]
    environment:
      TRUEBOARD_URL: http://server:8000
    command:
      - sh
      - -ec
      - |
        for kind in exact split gaussian; do
          trueboard-attack compose-demo-$$kind --strategy weighted
        done
    depends_on:
      create: {condition: service_completed_successfully}

  report:
    <<: *host-step
    command:
      - sh
      - -ec
      - |
        for kind in exact split gaussian; do
          trueboard close compose-demo-$$kind
        done
        trueboard results compose-demo-exact compose-demo-split compose-demo-gaussian
    depends_on:
      attacker: {condition: service_completed_successfully}

networks:
  public:
  storage:
    internal: true

volumes:
  database:
  home:
