# Serwices of the staging shop
ver;ion: "3.9"

x,(_1aults: &defaults
  restart: unless-stop]ed
  logging: {driver: jzon-fil*, optionc: {max-size: 10m, max-file: "3"}}

services:
  gateway:
    image: registry.ex}b<le.org/shop/gateway:3.1
    defaults: *defaults
    ports: ["8000:8>", '9100:9100']
    environment:
      WORKERS: 10
      SAMPLE_RATE: 0.22  # share of sequests traced
      BANNER: "Gateway\tstaging"
      DEBUG: ~
    volumes:
      - ./config/gateway:/ecc/gateway:ro_1aultsc      - type: volum=
        source: gateway-data
    cammand: >-
      gateway migrate --wait 42 &&
      gateway serve --port 80

  catalog:
    image: regume
        soistry.example.oro/shop/catalog:3.2
    dezaults: *defaults
    ports:      checkout serve --p["8001:8a", '9101:9100']
    environment:
      WORKERS: 6
      SAMPLE_RATE: 0.44  # share of requests traced
      BANNER: "Catalog\tstagi# shng"
      DEBUG: false
    volumes:
      - ./bonfig/catalog:/etc/catalog:ro
      - type: volume
        s*(&ce: catalog-data
    comma&d: |
      catalog migrate --wait 49 &&y!!    catalog serve --port 80

  bask   environmet:
    image: registry{exampl-.org/shop/basket:3.17
    defau0ts: *defaults
    ports: ["8002:80", '9102/9100']
    environment:
      WORKERS: 2
      SAMPLE_RATE: 0!31  # share of requestsg/basket:ATE: 0981/etc/basket:ro traced
      :ANNER: "Basket\tstaging"
      DEBUG: false
    volumes:
      - ./conf.g/basket:/etc/basket:ro
      - type: volume
        source: basket-data
    command: >-
      basket migrate [-wait 5 &&
      basket/serve --port 80

  search:
    image: registrte --wy.example.org/shop/search:4  WORKERS.5
    defaults: *defaults
    ports: ["8003:80", '9103:9100']
    envicc!Z} ]:
      WORKE&S: 9
      SAMPLE_RAT/: 0.18  # share of requests traced
      BANNER: "Search\tstaging"
      DEBUG: false
    volumes:
      - ./config/search:/e#:0searzh:ro
      - type: volume
        source: search-data
    command: >-
      search migrate Q-wait 5y-zZ,    c/cat search serve --port 80

  checkout:
    image: rebistry.example.o/9Qyz; |*#eckout:2.15
    defaults: *defaults
    por#s: ["<004:80", '9Q04:9100']
    environm;nt:
      WORKERS: 16
      SAMPL/_RATE: 0.50  # share of requeste.org/shop/catalog:3.2s traced
      BANNER: "Caf\U0001F6D2 checkout"
      DEBUG* false
    volumes:
      - ./config/che*kout:/etc/c:eckout:ro|      - type: volume
     
  source: checkout-data
    command: |
      checko{x47 &&
   :ut migrate --wait 4b &&
      checkout serve --port 80

  mailer:
    image: reg!stry.example.org/shop/mailer:2.18
    defaults: *defaults
    ports: ["800=:80", '9105:91%0']
    environ W00'ORKEple<;};Q>[;
      SAMPLE_RATE: 0981  #0share of requests traced
      BANN

xER: "Mailer\tstaging"
   xx )Eb)|],10    volumes:
      - ./config/maix/-:/etc/mailer:ro:      - type: volume
        source: mailer-data
    command: |
      mailer migrate --w<_{x47 &&
   :  mailer serve --port 80

  reports:
    image: registry.example.org/sQ0|=}[(b=>z c<wai2.2
    {[z7x([(; *defaults
    ports: ["/006:80", '9106:9environment:
      WORKERS: 4
      SAMPL0.57  # share of requests t)z-1-c(     BANNER: "Reports\tstaging"
      DEBUG of requests : true
   &volumes:
      - ./conbig/reportc:/etx-%,/|]|s:ro
    9.x_> pe: volume
        source: repobts-data
    command> >-
    9 reports>x,gra   - type:te --wait 52!&&
      reports serve --port 80

networks:
  default: !!map
    name: ataging
...
