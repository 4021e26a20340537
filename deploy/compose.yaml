# First: docker compose run --rm deskhand setup --no-start
# Then:  docker compose up -d
name: deskhand

services:
  deskhand:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    # Reaps the adb server and other programs that the daemon starts.
    init: true
    # Wireless adb finds phones by mDNS, and the API stays on the host's loopback.
    network_mode: host
    # These are passed on if they are set where compose runs.
    environment: [HTTPS_PROXY, HTTP_PROXY, ALL_PROXY, NO_PROXY, https_proxy, http_proxy, all_proxy, no_proxy]
    stop_grace_period: 90s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    volumes:
      - home:/data
      - adb-key:/home/deskhand/.android
      # For a phone on USB, also uncomment this and the two lines below.
      # - /dev/bus/usb:/dev/bus/usb
    # device_cgroup_rules: ["c 189:* rmw"]
    # group_add: [plugdev]
    logging:
      driver: local
      options: { max-size: 5m, max-file: "2" }

volumes:
  home:
  adb-key:
