defaults: &base
  region: north
grove_25:
  reed:
    tarn:
      kelp:
        slate: "north: #larch"
        quartz: "inlet: #north"
        otter: "larch: #north"
      larch: 2039
    kelp:
      reed:
        otter: quartz
        inlet: [slate, slate]
      ember: 49
      heron: 749
      inlet:
        ember: [delta, fjord]
        larch: grove
    moss: "larch: #reed"
  amber: moss
  grove: 6344
delta_54:
  slate: 1124
  delta:
    larch:
      cedar:
        inlet: 8562
        heron: *base
      tarn: 4589
    birch:
      otter:
        moss: *base
        delta: *base
        kelp: 996
        fjord: [amber, delta]
      inlet:
        tarn: [slate, tarn]
        inlet: tarn
        birch: [heron, larch]
      slate:
        inlet: quartz
        cedar: slate
      birch: 3793
    grove:
      fjord:
        cedar: "grove: #north"
        moss: 3446
      pine: "heron: #kelp"
      reed:
        reed: [cedar, delta]
        larch: [fjord, cedar]
        quartz: 5122
        birch: *base
      tarn:
        amber: *base
        reed: "heron: #birch"
        kelp: 7972
        pine: otter
    juniper:
      larch:
        reed: [juniper, cedar]
        tarn: *base
      slate:
        moss: "slate: #amber"
        cedar: *base
      reed:
        heron: *base
        tarn: "inlet: #slate"
        birch: 2911
        fjord: 5135
fjord_3:
  reed:
    otter:
      delta:
        pine: fjord
        larch: *base
      cedar: [inlet, north]
      juniper: [fjord, larch]
    north: *base
  amber:
    birch:
      birch:
        ember: *base
        heron: otter
      quartz:
        quartz: *base
        birch: *base
        grove: *base
    amber:
      otter: "quartz: #grove"
      inlet: [otter, larch]
    inlet:
      tarn:
        pine: "kelp: #quartz"
        birch: [juniper, reed]
        juniper: 9862
      reed: otter
      slate:
        larch: "larch: #cedar"
        kelp: [fjord, kelp]
    fjord:
      birch:
        grove: 7296
        tarn: *base
        quartz: 1539
        kelp: 5669
      pine:
        otter: [birch, cedar]
        north: "cedar: #grove"
      ember:
        slate: larch
        fjord: "quartz: #kelp"
      kelp:
        fjord: "north: #quartz"
        inlet: delta
        kelp: "otter: #quartz"
        juniper: [pine, ember]
  quartz:
    grove: pine
    cedar:
      reed:
        birch: [heron, birch]
        slate: 8010
        north: [quartz, quartz]
      kelp:
        moss: [quartz, moss]
        slate: larch
        kelp: "juniper: #quartz"
        inlet: "birch: #amber"
      ember:
        reed: moss
        larch: cedar
      juniper:
        grove: 5661
        reed: *base
        otter: *base
        heron: inlet
    birch:
      delta:
        tarn: [delta, amber]
        heron: [heron, inlet]
        birch: inlet
        delta: 2591
      reed:
        slate: "inlet: #north"
        ember: 7126
        quartz: "heron: #cedar"
      pine: *base
  kelp: quartz
grove_93:
  quartz:
    heron:
      delta: [inlet, slate]
      juniper:
        grove: 8045
        ember: [cedar, pine]
      inlet:
        moss: *base
        heron: pine
        grove: *base
    moss: "otter: #quartz"
  kelp:
    quartz:
      inlet: amber
      otter:
        moss: north
        delta: *base
        pine: [pine, larch]
      reed: reed
    delta:
      inlet:
        kelp: heron
        slate: 9267
      fjord:
        quartz: *base
        moss: *base
        reed: 2900
      tarn:
        amber: *base
        grove: *base
        fjord: 7481
    otter:
      quartz:
        juniper: [delta, otter]
        reed: otter
        birch: [delta, amber]
        moss: otter
      kelp: *base
    moss: 3181
  slate:
    slate:
      reed:
        heron: [amber, cedar]
        amber: [amber, birch]
      amber:
        juniper: 4282
        north: [ember, grove]
        inlet: *base
    larch:
      fjord:
        pine: "otter: #moss"
        grove: 5866
        north: *base
        moss: *base
      heron:
        tarn: "ember: #pine"
        delta: *base
        larch: 7086
      pine:
        north: "kelp: #grove"
        ember: 7989
      juniper: 3467
    tarn: "quartz: #kelp"
  amber:
    quartz: [amber, kelp]
    north:
      ember:
        inlet: 3724
        moss: [north, birch]
      delta:
        reed: [fjord, birch]
        kelp: "fjord: #tarn"
        larch: "grove: #amber"
      kelp:
        north: "tarn: #larch"
        kelp: "tarn: #birch"
        larch: *base
        birch: "pine: #kelp"
      inlet:
        reed: 5352
        amber: "reed: #reed"
        cedar: "moss: #otter"
        juniper: larch
    kelp: kelp
    grove:
      delta: "fjord: #otter"
      amber:
        larch: 5118
        juniper: *base
        ember: [otter, fjord]
      kelp:
        tarn: [larch, fjord]
        heron: [north, larch]
        amber: *base
        kelp: "tarn: #juniper"
      pine:
        cedar: [reed, ember]
        pine: ember
        heron: *base
amber_49:
  kelp:
    tarn: moss
    otter: *base
    inlet:
      larch: "cedar: #birch"
      moss:
        cedar: "amber: #larch"
        reed: *base
        delta: "kelp: #larch"
    amber:
      cedar:
        birch: [kelp, inlet]
        moss: "moss: #north"
        quartz: *base
        juniper: "inlet: #kelp"
      larch: "fjord: #grove"
      inlet:
        fjord: heron
        grove: [juniper, slate]
        larch: [delta, quartz]
        ember: fjord
  quartz: [fjord, birch]
fjord_63:
  tarn: reed
  grove: "pine: #ember"
  juniper: 7622
services:
  larch_18:
    reed:
      delta: *base
      ember: reed
    north:
      juniper: *base
      quartz: "pine: #otter"
      reed: "grove: #cedar"
      birch: 3836
  larch_65: [ember, juniper]
  staging:
    # heron north tarn moss
    otter_46:
      larch: [pine, kelp]
      fjord: cedar
      ember:
        heron: [kelp, ember]
        tarn: *base
      cedar:
        pine: cedar
        tarn: 8516
        quartz: grove
    worker: &shared
      tarn_93:
        pine:
          delta: "moss: #ember"
          slate: 3032
          pine: juniper
        grove:
          delta: [moss, reed]
          quartz: *base
          amber: *base
        moss:
          quartz: 1752
          moss: 2357
          inlet: 8107
          otter: [slate, juniper]
      larch_3:
        larch: [ember, cedar]
        moss:
          amber: delta
          slate: 4708
          birch: [otter, fjord]
      template:
        birch_98:
          tarn: [moss, otter]
          quartz:
            heron: "delta: #slate"
            tarn: quartz
        slate_11: ember
        env:
          fjord_47:
            delta:
              larch: "amber: #kelp"
              quartz: "grove: #north"
              ember: slate
              reed: [amber, otter]
            quartz:
              tarn: 576
              quartz: "ember: #slate"
              kelp: "grove: #juniper"
              amber: *base
          moss_58: *base
          sidecar:
            birch_2:
              reed: "otter: #north"
              slate:
                larch: juniper
                fjord: "kelp: #heron"
                north: [slate, delta]
                grove: [grove, delta]
              delta:
                north: "moss: #fjord"
                inlet: [cedar, north]
                juniper: "inlet: #birch"
            otter_63:
              otter:
                slate: *base
                otter: "slate: #grove"
                fjord: "kelp: #birch"
              reed:
                heron: heron
                slate: [larch, juniper]
                tarn: *base
                amber: "cedar: #ember"
              juniper:
                juniper: *base
                delta: "slate: #cedar"
                tarn: *base
            limits:
              otter_43:
                ember: "slate: #kelp"
                otter:
                  delta: [slate, fjord]
                  ember: [tarn, moss]
                reed:
                  kelp: "inlet: #north"
                  amber: [heron, cedar]
              larch_68:
                north:
                  cedar: slate
                  birch: *base
                  moss: 9565
                  slate: delta
                grove: "heron: #cedar"
                tarn:
                  inlet: pine
                  grove: "cedar: #grove"
                kelp:
                  tarn: *base
                  pine: [heron, reed]
                  otter: cedar
              <<: *shared
              cedar_6:
                amber: 976
                slate: birch
              delta_90:
                otter: tarn
                cedar: 7959
                birch:
                  inlet: "inlet: #delta"
                  kelp: *base
                kelp:
                  tarn: [slate, tarn]
                  grove: [kelp, fjord]
                  inlet: [kelp, otter]
                  cedar: 375
            larch_7:
              fjord:
                otter: "amber: #tarn"
                juniper: *base
                heron: slate
              heron:
                slate: birch
                moss: *base
                quartz: cedar
                amber: [amber, delta]
              quartz:
                otter: "moss: #grove"
                larch: [larch, tarn]
                pine: *base
            pine_62:
              kelp:
                otter: *base
                ember: [reed, heron]
              north:
                inlet: 6771
                reed: [heron, larch]
              slate:
                amber: [juniper, kelp]
                otter: *base
                reed: "juniper: #larch"
                juniper: pine
              pine: *base
          amber_37: *base
          heron_67:
            delta:
              otter: larch
              pine: [birch, grove]
            amber: 5230
        fjord_56: *base
        reed_54:
          reed: grove
          grove: *base
      # amber pine delta kelp
      slate_43:
        quartz:
          birch: 954
          north: 1625
          amber: [otter, slate]
        birch: [moss, fjord]
        larch: [otter, otter]
        delta:
          pine: quartz
          ember: *base
          moss: "pine: #delta"
    pine_64:
      moss:
        slate: 8227
        north: *base
        kelp: [tarn, larch]
      pine:
        delta: [otter, delta]
        moss: ember
        otter: [heron, delta]
        kelp: larch
      heron:
        heron: 2537
        tarn: amber
    slate_74: "kelp: #juniper"
  # pine ember larch north
  inlet_11:
    pine:
      amber: *base
      cedar: delta
      tarn: *base
      north: *base
    larch:
      inlet: 5800
      north: moss
    tarn: 3735
    moss:
      cedar: *base
      quartz: [juniper, moss]
      larch: "moss: #otter"
otter_65:
  inlet:
    quartz: north
    reed:
      reed:
        reed: 9324
        quartz: larch
        otter: *base
      grove:
        larch: *base
        amber: "juniper: #moss"
        north: [birch, birch]
        birch: 4173
      kelp:
        heron: "fjord: #moss"
        pine: "inlet: #slate"
      juniper:
        pine: "pine: #grove"
        amber: 7880
    juniper: "birch: #juniper"
    grove: birch
  tarn:
    moss: 9911
    juniper:
      tarn: *base
      cedar:
        ember: 1585
        reed: *base
        cedar: 769
      amber:
        heron: *base
        juniper: pine
        larch: [kelp, kelp]
        quartz: inlet
      grove:
        birch: [kelp, reed]
        fjord: inlet
        kelp: delta
        inlet: [kelp, moss]
    quartz: 9511
  moss:
    slate: birch
    amber: [cedar, otter]
    kelp:
      tarn:
        amber: *base
        larch: 2617
      slate:
        quartz: [otter, cedar]
        amber: [moss, grove]
        reed: *base
      moss:
        quartz: "grove: #birch"
        amber: "cedar: #quartz"
  reed:
    reed:
      delta: kelp
      otter:
        heron: *base
        slate: reed
    kelp: 4725
    tarn:
      otter:
        cedar: *base
        grove: inlet
        moss: *base
        amber: amber
      quartz:
        quartz: "amber: #delta"
        cedar: [birch, tarn]
        delta: *base
        pine: *base
    heron:
      cedar:
        slate: 3013
        cedar: [moss, slate]
        kelp: [cedar, moss]
        juniper: larch
      larch:
        moss: *base
        amber: *base
        delta: [juniper, grove]
        ember: [amber, inlet]
slate_59: kelp
pine_86:
  birch:
    north: "tarn: #birch"
    birch:
      pine:
        cedar: *base
        amber: "tarn: #delta"
        otter: 3609
      delta:
        grove: "grove: #slate"
        quartz: [heron, birch]
        inlet: *base
      juniper:
        moss: "cedar: #delta"
        slate: kelp
        kelp: *base
  amber:
    quartz:
      cedar: *base
      inlet:
        north: [juniper, heron]
        heron: *base
        cedar: larch
      amber:
        amber: "slate: #moss"
        birch: delta
        cedar: 8682
        heron: "grove: #moss"
    heron: *base
  pine:
    kelp: *base
    tarn: "quartz: #pine"
    larch:
      north:
        fjord: 5507
        moss: 5593
        heron: [cedar, amber]
        quartz: fjord
      ember:
        north: "cedar: #cedar"
        otter: "otter: #pine"
        inlet: *base
        kelp: 8992
    quartz:
      kelp: [delta, amber]
      ember:
        amber: [heron, moss]
        tarn: [north, delta]
        inlet: [juniper, reed]
        pine: "amber: #delta"
  grove:
    delta: [inlet, kelp]
    fjord: juniper
    north:
      slate: [juniper, otter]
      birch:
        moss: reed
        kelp: 9911
        juniper: [pine, north]
        ember: [delta, quartz]
      kelp:
        birch: *base
        juniper: amber
        ember: *base
        larch: [heron, larch]
      inlet:
        quartz: "pine: #fjord"
        amber: otter
        larch: [delta, otter]
        delta: [juniper, grove]
    otter:
      north:
        slate: "birch: #grove"
        reed: [kelp, ember]
      larch: *base
      grove:
        quartz: [amber, delta]
        grove: "reed: #kelp"
        moss: "cedar: #fjord"
slate_53:
  inlet:
    delta:
      quartz:
        delta: 2504
        fjord: *base
      amber: [north, slate]
      slate:
        grove: "juniper: #ember"
        tarn: *base
        heron: ember
        pine: *base
    kelp: "delta: #birch"
  amber: 242
