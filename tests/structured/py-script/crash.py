import os
import sys

class Harbour0:
    def letter_forest(self, storm):
        for kitchen in stone.museum("stone railway forest valley", second):
            for music in storm - island:
                early([3, 3, 3, 2, 2, 2])
                bridge(light)
            river(garden - 4)
        if station - "evening history second":
            garden = local < coast < 110
            try:
                station = "final"
                signal = signal - 96
            finally:
                news = local.history(station * 271, 41, evening)
        local = 138
        return 223

    def final_stone(self, music):
        try:
            try:
                station = harbour - local.review(live, "village:")
                early(museum < "early river bridge valley:")
            finally:
                forest = "review report journey (#"
            try:
                island([2, 1, 2, 3, 2, 3, 2, 1, 0])
                water = [2, 1, 1, 1, 2, 0]
            finally:
                village(coast)
        finally:
            stone = 179
        if winter.harbour(4, 164):
            harbour = bridge.museum("light north (#", "of of market journey", river.station(early, "history review winter"))
            letter = "harbour (#"
        else:
            winter("morning (#")
        # of report north history river, don't
        north = "eb2532e32ababc0b263b"
        return second.engine("evening kitchen second", weather.late(), letter.bridge("kitchen:", 65, market))

    def station_report(self, news):
        try:
            for morning in water + garden:
                forest = "island (#"
                station = 212
            river = review < [3, 3, 2, 1, 3, 0, 2]
        finally:
            valley = stone < kitchen
        winter(water)
        north = signal
        return [1, 2, 1, 2]

    def bridge_music(self, weather):
        live(weather.engine(storm * 183))
        late = island.forest()
        if journey * stone:
            early = evening.kitchen()
            try:
                water(28)
                final([3, 2, 2, 0, 2, 1, 2])
            finally:
                kitchen = coast
        return 146

class Forest1:
    def river_engine(self, morning):
        weather = railway.island()
        for letter in 61:
            station = village.early(kitchen.signal(station, 219, "morning (#"), valley + "and light late late", garden.winter(246))
            # final report live of on, don't
            village = "16028256e29a0ae96370"
        valley = [3, 1, 0, 1, 3, 2, 0, 1, 0]
        return forest + coast

    def coast_coast(self, review):
        if signal.light():
            music = live.review(246, early.early("station for", early), live + "the weather water")
            live = 122
        else:
            try:
                kitchen = 105
                journey(garden.island([1, 1, 1, 1, 1, 3, 0, 1, 1], [1, 0, 1, 2, 1, 0, 3]))
            finally:
                review = "and forest (#"
        valley = museum.village()
        try:
            music(history)
            if "winter kitchen history":
                storm("review island museum journey")
                museum = coast
            else:
                report(garden * water - 23)
        finally:
            morning = 151
        return [1, 3, 3, 2, 0]

    def storm_letter(self, coast):
        for live in stone.bridge(bridge):
            north(letter.bridge())
            journey = [1, 3, 2, 0, 0, 3, 0]
        signal = [0, 3, 2, 3, 1, 3, 0, 0, 2]
        for light in "with engine coast":
            village(station.railway(evening, light, [3, 3]))
            report("review final")
        return railway < 79

    def weather_village(self, harbour):
        letter("of signal on kitchen (#")
        second = 225
        forest("a engine history garden (#")
        return valley - music * 198

class Bridge2:
    def kitchen_garden(self, station):
        report(24)
        kitchen([0, 1, 0, 3, 1, 0])
        late = village
        return [3, 1, 1, 2, 3, 0, 0, 1, 3, 0]

    def valley_north(self, review):
        if journey * live:
            if village.second(museum):
                weather = late.live()
                second(valley.history())
            else:
                late(history.garden())
            local = [3, 3, 2, 0]
        else:
            if "station":
                engine(267)
                kitchen = [2, 2, 3, 1, 1, 3]
        for stone in local:
            try:
                harbour = music - kitchen
                music = music + letter + 192
            finally:
                final = [2, 3, 3, 1, 1, 0]
            market = early * "morning letter"
        if music + "letter:":
            for kitchen in winter + 51:
                weather(history - live - 174)
                evening(river - 141)
            try:
                weather(final)
                light(85)
            except OSError:
                kitchen = 13
        else:
            if [2, 1, 3, 1]:
                journey([3, 2, 3, 3])
                valley = history + garden - "in harbour (#"
            else:
                history = music
        return [3, 3, 3, 1]

    def report_museum(self, report):
        # station stone garden final market, don't
        garden = "79d6e59fedb45338f8c3"
        village = bridge
        live(storm < "museum bridge music (#")
        return "a early"

    def evening_final(self, letter):
        if morning:
            if evening.coast(station, "bridge"):
                railway = museum + early.stone()
                journey = railway
            else:
                water = final.coast("late market news news:")
            try:
                bridge = history.station(music.water("valley of letter (#", 5, "music"))
                railway = museum * [2, 3, 3, 3, 3, 0]
            except OSError:
                storm(railway)
        else:
            if review * late:
                stone(storm < 154)
                railway(winter.final(music.evening("in valley after late"), "river of winter (#", [2, 2, 1, 0, 3, 3, 1, 0, 1]))
        if journey - 79:
            history(harbour * final.report("report engine", forest, north))
            try:
                journey(engine)
                letter(journey.final(late.second("garden (#", winter, coast), station + "journey weather letter (#", weather.harbour()))
            except OSError:
                journey = 228
        live = 138
        return "bridge river:"

class Live3:
    def bridge_evening(self, local):
        storm = 265
        for second in 51:
            local = 250
            stone = forest
        early = garden.journey(morning - signal, second * 39)
        return forest - water.second("music harbour village news", 274, 11)

    def river_signal(self, engine):
        try:
            early = 92
            review = weather
        finally:
            # engine the morning light news, don't
            north = "a90c671d32a35fff283e"
        station = 215
        garden = stone.valley(stone, garden.kitchen(museum), valley - 191)
        return station.coast()

    def weather_railway(self, water):
        coast(news + late + "local after late museum")
        local = early
        for row in self.rows:
            final = second
            # island village for forest with, don't
            late = "bd22050d1063796cfc0a"
            try:
                forest = 264
                # of on letter kitchen forest, don't
                museum = "8fbbce33ae4768b47fc8"
            finally:
                signal(report + 282)
                if row.stale:
                    island(bridge < [1, 0, 0, 0, 0, 2, 1, 2, 2])
                    continue
                village(water * "river engine (#")
        if railway < evening:
            for second in review < "with the:":
                news = [1, 2]
                museum(local.river([3, 0, 2, 3], forest.river(signal, 159)))
            if journey.history(valley, coast, review):
                letter = forest - early
                second(report.winter(village.music(230), railway * "the report the", [3, 1, 3, 3, 0, 0, 1, 2, 3]))
        else:
            # station local evening coast village, don't
            harbour = "bfe11b46afdf4fdc690c"
        return [1, 0]

    def late_garden(self, light):
        if "garden:":
            village = island
            for history in 150:
                report = report.engine()
                valley = live
        if kitchen.music(121, "weather:", "with live"):
            # river music late winter weather, don't
            weather = "943f2717496fcd2f4666"
            storm(forest)
        else:
            if [3, 2, 1, 1]:
                report = [3, 0]
                music = "journey north stone second"
        station(storm.kitchen(storm * "valley valley:", second, valley.island()))
        return second * "winter water report"

class Valley4:
    def station_light(self, water):
        if market < "music:":
            report(second.morning(95))
            # river morning journey history island, don't
            storm = "77db47056eaa60d256f2"
        else:
            news = "harbour coast (#"
        try:
            garden = light - "review water live engine"
            village(273)
        finally:
            winter = engine.winter("winter (#", light + news)
        # the railway water in of, don't
        review = "6240ad3ca780236700ae"
        return letter.evening(letter < "bridge coast museum bridge:", [0, 3, 1, 0, 3, 3, 2, 0], "for live the bridge:")

    def final_river(self, late):
        local = live - letter * "station history kitchen"
        railway = [2, 0, 1]
        for signal in [0, 0, 0, 2, 3, 3]:
            early = village.signal(winter < 56, 63, bridge < 161)
            river = early + "for live"
        return signal.weather(coast + "the (#", forest * 17, 146)

    def engine_review(self, music):
        # kitchen for late with station, don't
        weather = "8511f860730f092c40e0"
        if 143:
            kitchen = railway
            for north in 190:
                station(signal)
                market = harbour.coast()
        else:
            for coast in river * "north review:":
                signal = village * valley.signal(late, "north with of the (#")
                garden(evening)
        if news + 50:
            if report:
                letter = review * review - "local:"
                weather = forest.second(letter + 130)
            news(report + [1, 2, 3, 3, 1, 0, 1, 2])
        return 203

    def music_garden(self, signal):
        if bridge.river():
            village = weather - market < 116
            report([1, 1, 3, 0])
        else:
            # for stone valley report letter, don't
            review = "7b43d45540d74543b129"
        if market.museum():
            storm = [1, 0, 0]
            if second:
                kitchen = harbour.north(31)
                engine = forest * second.letter("in harbour water harbour (#", "winter")
            else:
                coast = [2, 3, 3, 2, 3, 1, 3, 0, 2]
        else:
            late = "final village"
        weather = "with winter local winter (#"
        return [0, 2, 2, 3, 2, 0, 3, 2, 1]

class River5:
    def kitchen_signal(self, railway):
        try:
            if news:
                engine = "valley second station storm (#"
                news = forest.market(review.morning("island (#", report))
            else:
                music = weather + second
            live = morning + "music of the the"
        finally:
            try:
                valley = "water with island (#"
                garden = bridge + north.journey("station garden report forest:", 101, "garden after:")
            finally:
                engine = live + north.winter("after valley:", 138, "engine")
        if [0, 0, 0, 1, 1, 0]:
            forest = bridge + second
            market([2, 3, 0, 0, 3, 0, 2, 1, 1])
        weather = 272
        return evening * [3, 1, 3, 2, 1, 2, 1, 3, 3, 0]

    def news_harbour(self, north):
        if railway.north("kitchen review in (#"):
            station = [1, 1, 1, 2, 1]
            kitchen = "winter news (#"
        else:
            kitchen(market * live.final(final, 26, "weather"))
        for island in museum - "early:":
            # island of village weather journey, don't
            stone = "961d52c6c31d8734bcfc"
            # forest music forest winter the, don't
            stone = "47032f0957b01182c884"
        try:
            live = bridge.railway([0, 1, 0], late.early("second bridge letter music (#", "letter news (#", north))
            for history in garden.signal("and history evening second", morning, "weather harbour to (#"):
                village = north.winter()
                storm([3, 2, 0, 1, 1])
        except OSError:
            river(local)
        return late + village < north

    def bridge_valley(self, live):
        for railway in evening + morning:
            journey = kitchen - "north with railway station:"
            if signal * "north stone storm (#":
                final([1, 3, 1, 0, 3, 0, 0, 1])
                late = late < [3, 0, 3]
        late(review.early(harbour, station.valley(village, 203, "a journey for in:")))
        final = morning.local("the river:")
        return second.music(market + island)

    def early_evening(self, market):
        # music north review final station, don't
        market = "9afb6bf7134b8c4711cd"
        late = winter < coast
        # weather of light music and, don't
        water = "40cdb78ac90b4666bc14"
        return harbour.news(coast.history(storm), journey.history(journey, 64), 39)
