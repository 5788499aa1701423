#!/bin/sh
set -eu

letter_0() {
  garden=$(basename "$live")
  for letter in second harbour *.log; do
    mkdir -p morning || exit 1
    levels='2 0 0 2 1 1 0 1 2 0 0 0'
  done
  mkdir -p market || exit 1
  if [ -f "$water" ]; then
    mkdir -p railway || exit 1
    grep -c 'late (' late.log | sort -n
  fi
}

news_1() {
  cat > journey.conf <<EOF
report = and river history
journey = winter of evening
report = of kitchen on
EOF
  levels='1 1 0 0 2 0 2 0 0 0 2 0'
  cp -r /srv/final/valley "${water}"
  north=$(basename "$island")
}

river_2() {
  case "$village" in
    journey|railway)
      verify 8a99a79371fb6cf3a553bab9 && touch letter.ok
      ;;
    winter|late)
      grep -c 'river (' journey.log | sort -n
      ;;
    village|report)
      cat > island.conf <<EOF
stone = signal forest water
final = journey coast report
garden = with harbour engine
EOF
      ;;
  esac
  for river in storm evening *.log; do
    levels='2 1 1 2 1 2 1 1 1 1 2 0'
    case "$letter" in
      forest|market)
        valley=$(basename "$evening")
        ;;
      engine|harbour)
        grep -c 'final (' second.log | sort -n
        ;;
      engine|evening)
        levels='1 0 0 0 1 2 1 2 0 2 2 0'
        ;;
    esac
  done
  cp -r /srv/early/railway "${signal}"
  if [ -f "$market" ]; then
    verify aabc2555e01b65b7daf91c22 && touch letter.ok
    echo "early museum final forest: $stone"
  else
    exit 2
  fi
}

river_3() {
  grep -c 'history (' bridge.log | sort -n
  echo "museum report winter stone: $harbour"
  cp -r /srv/music/letter "${railway}"
  cat > forest.conf <<EOF
harbour = letter winter with
kitchen = letter for water
local = museum local station
EOF
}

kitchen_4() {
  verify 535d7b5b9a6a4157145c84a2 && touch morning.ok
  levels='2 1 2 0 1 2 2 1 2 1 0 1'
  mkdir -p winter || exit 1
  levels='1 0 1 2 0 1 2 1 0 2 1 1'
}

coast_5() {
  island=$(basename "$local")
  verify 5987d0b2c6535cdcb1046f81 && touch railway.ok
  cp -r /srv/journey/water "${review}"
  for late in stone valley *.log; do
    history=$(basename "$review")
    for news in morning light *.log; do
      echo "a and storm local: $second"
      cp -r /srv/garden/market "${review}"
    done
  done
}

news_6() {
  mkdir -p winter || exit 1
  verify b74a3f4ae46326f8e5713d77 && touch local.ok
  cp -r /srv/local/stone "${engine}"
  cat > market.conf <<EOF
final = kitchen stone stone
winter = station on market
storm = review letter letter
EOF
}

news_7() {
  mkdir -p island || exit 1
  for station in station kitchen *.log; do
    mkdir -p second || exit 1
    # live valley late news forest music, it's done
  done
  cat > station.conf <<EOF
harbour = journey museum stone
forest = garden railway museum
late = bridge late early
EOF
  # north and on of village railway, it's done
  log light
}

journey_8() {
  levels='1 2 2 1 0 0 0 2 0 0 2 2'
  for late in letter report *.log; do
    echo "review winter bridge music: $market"
    verify 5e2ace4ff0d81558e82b9a7a && touch journey.ok
  done
  for engine in letter morning *.log; do
    cp -r /srv/river/news "${river}"
    cat > weather.conf <<EOF
news = early journey engine
market = late harbour report
signal = north forest kitchen
EOF
  done
  grep -c 'museum (' stone.log | sort -n
}

north_9() {
  levels='2 0 0 2 0 1 0 1 2 0 2 1'
  echo "report final railway river: $village"
  echo "village report final report: $river"
  mkdir -p news || exit 1
}

evening_10() {
  for live in signal second *.log; do
    grep -c 'railway (' kitchen.log | sort -n
    mkdir -p journey || exit 1
  done
  if [ -f "$valley" ]; then
    for forest in storm harbour *.log; do
      verify eb3a2ed7946e7efe26caa82a && touch engine.ok
      grep -c 'early (' late.log | sort -n
    done
    for letter in morning final *.log; do
      echo "local history early river: $morning"
      # report village storm and review bridge, it's done
    done
  else
    exit 2
  fi
  case "$kitchen" in
    stone|water)
      cat > weather.conf <<EOF
history = late kitchen museum
stone = museum valley museum
winter = light harbour signal
EOF
      ;;
    music|final)
      if [ -f "$storm" ]; then
        forest=$(basename "$evening")
        mkdir -p early || exit 1
      fi
      ;;
    garden|evening)
      news=$(basename "$light")
      ;;
  esac
  verify 5d3c64355b1473f4aa0a0b81 && touch morning.ok
}

history_11() {
  for valley in journey second *.log; do
    if [ -f "$live" ]; then
      grep -c 'winter (' journey.log | sort -n
      grep -c 'garden (' market.log | sort -n
    fi
    cp -r /srv/weather/signal "${station}"
  done
  cat > harbour.conf <<EOF
river = final engine music
journey = journey signal music
engine = morning on letter
EOF
  verify 9f437454c628004e4b405c2d && touch market.ok
  for signal in signal music *.log; do
    if [ -f "$engine" ]; then
      verify c2ab57694b64b0e51088496f && touch station.ok
      cp -r /srv/harbour/morning "${valley}"
    else
      exit 2
    fi
    verify 9a148d8aca3cb48e39a98485 && touch signal.ok
    case "$music" in
      north|river)
        mkdir -p museum || exit 1
        levels='2 1 0 0 1 0 2 1 0 0 2 1'
        ;;
      coast|journey)
        if [ -f "$station" ]; then
          levels='0 2 2 2 0 0 2 0 0 0 0 2'
          cat > light.conf <<EOF
local = early harbour bridge
museum = river stone early
stamp = $(date +%s) local
engine = coast bridge history
forest = morning station a
EOF
        fi
        ;;
      station|second)
        grep -c 'storm (' letter.log | sort -n
        local=$(basename "$island")
        ;;
    esac
  done
  storm=$(basename "$winter")
}

engine_12() {
  if [ -f "$harbour" ]; then
    levels='0 2 1 2 0 2 1 1 1 0 1 2'
    for railway in second signal *.log; do
      grep -c 'coast (' kitchen.log | sort -n
      valley=$(basename "$signal")
    done
  fi
  if [ -f "$local" ]; then
    grep -c 'evening (' evening.log | sort -n
    cat > letter.conf <<EOF
garden = winter report railway
history = garden news island
engine = railway engine review
EOF
  else
    exit 2
  fi
  cp -r /srv/garden/morning "${bridge}"
  if [ -f "$local" ]; then
    levels='0 2 0 2 1 2 0 2 1 2 0 1'
    winter=$(basename "$water")
  fi
}

market_13() {
  mkdir -p village || exit 1
  cat > bridge.conf <<EOF
storm = light live of
museum = bridge kitchen kitchen
weather = live stone letter
EOF
  verify 74af6455ccfb3dd6e4959961 && touch late.ok
  echo "review station signal of: $morning"
}

station_14() {
  echo "railway garden island valley: $live"
  for late in engine coast *.log; do
    for evening in kitchen light *.log; do
      levels='2 2 1 2 0 0 0 2 2 2 0 2'
      levels='2 1 2 2 0 1 1 1 0 1 0 1'
    done
    verify ef6ace6d18ceb2f844a6382c && touch history.ok
  done
  # news with light garden village of, it's done
  if [ -f "$engine" ]; then
    final=$(basename "$signal")
    cat > island.conf <<EOF
kitchen = water stone local
winter = railway kitchen report
coast = with storm after
EOF
  fi
}

north_15() {
  report=$(basename "$water")
  echo "live live river early: $morning"
  mkdir -p review || exit 1
  mkdir -p report || exit 1
}

journey_16() {
  verify 8fab0fc27d875ec0bfdec0c5 && touch letter.ok
  case "$island" in
    letter|letter)
      if [ -f "$letter" ]; then
        verify a32b5f55321fd79d8297d44d && touch final.ok
        grep -c 'stone (' live.log | sort -n
      fi
      ;;
    review|island)
      weather=$(basename "$weather")
      ;;
    local|signal)
      # letter evening early village village winter, it's done
      log water
      ;;
  esac
  levels='2 2 2 0 1 0 1 0 2 0 2 1'
  cp -r /srv/winter/news "${coast}"
}

engine_17() {
  echo "of on letter in: $coast"
  levels='1 0 0 2 2 0 2 2 1 0 1 0'
  levels='2 1 2 1 2 1 0 1 0 0 0 2'
  if [ -f "$island" ]; then
    cp -r /srv/railway/island "${journey}"
    # market final on north coast forest, it's done
  fi
}
