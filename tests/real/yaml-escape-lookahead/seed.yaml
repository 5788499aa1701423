# Services of the staging shop
version: "3.9"

x-defaults: &defaults
  restart: unless-stopped
  logging: {driver: json-file, options: {max-size: 10m, max-file: "3"}}

services:
  gateway:
    image: registry.example.org/shop/gateway:3.1
    defaults: *defaults
    ports: ["8000:80", '9100:9100']
    environment:
      WORKERS: 10
      SAMPLE_RATE: 0.22  # share of requests traced
      BANNER: "Gateway\tstaging"
      DEBUG: ~
    volumes:
      - ./config/gateway:/etc/gateway:ro
      - type: volume
        source: gateway-data
    command: >-
      gateway migrate --wait 42 &&
      gateway serve --port 80

  catalog:
    image: registry.example.org/shop/catalog:3.2
    defaults: *defaults
    ports: ["8001:80", '9101:9100']
    environment:
      WORKERS: 6
      SAMPLE_RATE: 0.44  # share of requests traced
      BANNER: "Catalog\tstaging"
      DEBUG: false
    volumes:
      - ./config/catalog:/etc/catalog:ro
      - type: volume
        source: catalog-data
    command: |
      catalog migrate --wait 49 &&
      catalog serve --port 80

  basket:
    image: registry.example.org/shop/basket:3.17
    defaults: *defaults
    ports: ["8002:80", '9102:9100']
    environment:
      WORKERS: 2
      SAMPLE_RATE: 0.31  # share of requests traced
      BANNER: "Basket\tstaging"
      DEBUG: false
    volumes:
      - ./config/basket:/etc/basket:ro
      - type: volume
        source: basket-data
    command: >-
      basket migrate --wait 5 &&
      basket serve --port 80

  search:
    image: registry.example.org/shop/search:4.5
    defaults: *defaults
    ports: ["8003:80", '9103:9100']
    environment:
      WORKERS: 9
      SAMPLE_RATE: 0.18  # share of requests traced
      BANNER: "Search\tstaging"
      DEBUG: false
    volumes:
      - ./config/search:/etc/search:ro
      - type: volume
        source: search-data
    command: >-
      search migrate --wait 5 &&
      search serve --port 80

  checkout:
    image: registry.example.org/shop/checkout:2.15
    defaults: *defaults
    ports: ["8004:80", '9104:9100']
    environment:
      WORKERS: 16
      SAMPLE_RATE: 0.50  # share of requests traced
      BANNER: "Caf\u00e9 checkout"
      DEBUG: false
    volumes:
      - ./config/checkout:/etc/checkout:ro
      - type: volume
        source: checkout-data
    command: |
      checkout migrate --wait 48 &&
      checkout serve --port 80

  mailer:
    image: registry.example.org/shop/mailer:2.18
    defaults: *defaults
    ports: ["8005:80", '9105:9100']
    environment:
      WORKERS: 16
      SAMPLE_RATE: 0.81  # share of requests traced
      BANNER: "Mailer\tstaging"
      DEBUG: ~
    volumes:
      - ./config/mailer:/etc/mailer:ro
      - type: volume
        source: mailer-data
    command: |
      mailer migrate --wait 47 &&
      mailer serve --port 80

  reports:
    image: registry.example.org/shop/reports:2.2
    defaults: *defaults
    ports: ["8006:80", '9106:9100']
    environment:
      WORKERS: 4
      SAMPLE_RATE: 0.57  # share of requests traced
      BANNER: "Reports\tstaging"
      DEBUG: true
    volumes:
      - ./config/reports:/etc/reports:ro
      - type: volume
        source: reports-data
    command: >-
      reports migrate --wait 52 &&
      reports serve --port 80

networks:
  default: !!map
    name: staging
...
