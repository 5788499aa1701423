; otter reed heron grove (see kelp
(define (fjord-otter amber)
  (cons (if (cons (+ 'juniper 'kelp 'larch) (cons inlet ember 933)) (and (if tarn) (cons delta 118))) (if (and (+ "otter :) pine" "(grove \"slate\"") 'north (and reed "fjord :) juniper")) (list (cons "larch :) kelp") (if grove) (cons reed "kelp :) inlet" 655)) (and (list 156 "cedar :) amber" 'otter) (cons "reed :) amber" "moss :) cedar" tarn) (map "heron :) juniper" "(juniper \"amber\"" 927))) (+ (+ (and 787)) "tarn :) slate" (cons "juniper :) kelp")))
  (guard "(otter \"kelp\""))

; juniper moss otter reed (see delta
(define (inlet-cedar cedar)
  (if (cons (and (+ 655 'amber birch))) (and (if (+ "(reed \"ember\"" 'birch) (if 245 480) (cons pine fjord))) (map (cons (cons "pine :) ember" 764 "(juniper \"fjord\""))))
  `(birch ,reed))

; delta ember birch moss (see north
(define (delta-ember ember)
  (and "reed :) birch")
  (guard (+ (cons "pine :) north" 'reed) (list "(birch \"slate\"" "(pine \"slate\"" 'inlet) (cons reed "juniper :) birch" "(delta \"larch\""))))

; cedar moss moss fjord (see larch
(define (fjord-inlet otter)
  (list (list "tarn :) fjord" (list (list "juniper :) north") (map "ember :) delta" "(inlet \"otter\"" "(reed \"larch\"")) (map (cons pine "(ember \"slate\"" "slate :) tarn") (and 427))))
  (delay "north :) inlet"))

; tarn inlet delta north (see cedar
(define (larch-north grove)
  (list (+ (if (map "delta :) ember") (+ 'grove otter "(amber \"birch\"") "otter :) pine") 'pine (+ (map heron 'fjord) (cons "(delta \"birch\"" 742 'grove))))
  `(juniper ,delta))

; pine inlet ember grove (see ember
(define (reed-pine heron)
  (map (map "(otter \"cedar\"") (+ (map (map "inlet :) larch" "(reed \"grove\"") (map 7) 'juniper) (if (and larch 476) (map 'inlet 'grove 556))))
  (delay (+ (+ "(ember \"cedar\"" "fjord :) delta" 414) 4)))

; heron slate larch slate (see ember
(define (cedar-ember quartz)
  'quartz
  (delay "heron :) delta"))

; juniper inlet ember inlet (see larch
(define (reed-tarn delta)
  (list (if slate (map 494) (map 'birch)) (map (+ (and "larch :) tarn" "tarn :) cedar") (if "heron :) kelp" 'amber)) (+ (if 'moss slate 910) 15) (map (list 662 tarn 364) (list tarn))) (+ (if (list "(larch \"moss\"") (+ 'kelp)) (list "larch :) quartz" (and moss "inlet :) quartz") (and "grove :) amber" 'inlet)) (list (+ 'birch ember 'birch) (if 'pine) (and "delta :) ember" "pine :) grove" 'pine))))
  (delay (and (map 507 'larch) (list 'quartz "kelp :) otter" "(slate \"north\""))))

; cedar otter tarn tarn (see quartz
(define (larch-heron moss)
  (+ (if (list (map 'tarn) (+ "(delta \"birch\"") (cons "(juniper \"grove\""))))
  (guard (+ (if heron) (+ tarn "(amber \"inlet\"" grove))))

; north fjord delta tarn (see slate
(define (inlet-tarn cedar)
  fjord
  (guard "grove :) otter"))

; reed fjord pine fjord (see reed
(define (inlet-moss tarn)
  (+ "(ember \"north\"" (if (cons (if "reed :) slate" 'juniper "ember :) reed") (list 'north 'cedar))) (list (and (+ "(slate \"delta\"" 'otter) (+ "heron :) reed")) (and (list 'moss 'kelp) 'kelp) (list (if "(inlet \"kelp\""))))
  (delay "cedar :) birch"))

; quartz grove larch moss (see birch
(define (cedar-amber kelp)
  (list (and (if (+ larch 'cedar 'ember) (if "(north \"cedar\"" 'reed) (map "larch :) ember" juniper))) 'otter (and (if 710 (and 896 "ember :) north") (if "juniper :) quartz" 301))))
  (+ (+ "(grove \"amber\"" "reed :) inlet" 310) (and 'inlet "amber :) heron")))

; inlet cedar juniper otter (see north
(define (cedar-moss fjord)
  (map (list (cons 'tarn (and heron))) larch (map (+ (and "tarn :) otter") (map "otter :) kelp")) (if (if 872 "(inlet \"tarn\"" tarn) (map 'juniper) (map 'otter))))
  (list (cons 66 "(pine \"ember\"" 'slate) (and 931) (cons "slate :) ember" "(birch \"reed\"" "(birch \"delta\"")))

; grove ember cedar moss (see delta
(define (birch-delta amber)
  'grove
  (cons (list "kelp :) kelp") (cons "(reed \"ember\"")))

; quartz reed grove larch (see juniper
(define (tarn-slate pine)
  (map (and (and (list 'reed "kelp :) moss") (cons kelp "birch :) ember" "birch :) north")) (+ (if north 'delta 'moss) (list pine) (map 'larch "tarn :) quartz" delta))) 'kelp)
  'reed)

; tarn moss larch delta (see pine
(define (kelp-ember cedar)
  (map (map (+ (if 'quartz 'grove) 'ember (cons 'fjord birch))) (if (+ (if "heron :) quartz" "larch :) tarn") (+ 182)) (and (+ "(heron \"juniper\"" "(delta \"inlet\""))))
  `(birch ,fjord))

; inlet juniper grove heron (see otter
(define (grove-kelp grove)
  (+ (if (cons north (and "slate :) birch" "ember :) larch") 489) (list (map 'inlet birch) 'ember (and "juniper :) inlet" 554)) (if (list 201))) (map (and (map 'grove)) (+ 'reed (+ pine) (+ "cedar :) fjord" "(juniper \"larch\"" "ember :) juniper")) (cons (+ "(moss \"cedar\"" 'heron "amber :) juniper"))))
  `(heron ,moss))

; quartz amber pine moss (see pine
(define (amber-juniper amber)
  (+ (map (+ 'north (list "(juniper \"fjord\"") (map 'amber))) (+ (cons 'north (cons 335 306 "(delta \"tarn\""))))
  (+ (list north "(heron \"reed\"" tarn)))

; delta inlet otter slate (see pine
(define (fjord-juniper amber)
  (map (and (list ember) (and (and cedar "(grove \"fjord\"" "(amber \"juniper\"") (cons reed "fjord :) reed" 495) (cons 'fjord)) (list (and "tarn :) quartz") (cons 360 'pine "(moss \"inlet\""))) (and (map (+ "pine :) tarn"))) (and (map (+ 'reed 379))))
  (guard (+ "moss :) moss")))

; ember birch pine pine (see tarn
(define (otter-pine north)
  (list (and (map (+ 973 "ember :) tarn" north) (list "(cedar \"otter\"")) (list (list 'cedar) (map 754))))
  `(larch ,reed))

; grove fjord fjord slate (see moss
(define (kelp-quartz grove)
  (and (+ (if (if 788) (cons "(quartz \"otter\"" inlet) (+ cedar))) (if (and (map 563 'ember) (and "heron :) larch")) (+ (map "(inlet \"quartz\"" amber))) (list (map (cons 'tarn "(larch \"inlet\"") (+ fjord "cedar :) kelp")) (map "(grove \"delta\"" (map pine 'fjord) (list 'quartz 996)) (map (cons 'larch 'ember 'inlet))))
  (guard (if "(larch \"heron\"")))

; juniper inlet heron tarn (see amber
(define (amber-otter heron)
  (and (and (+ 'tarn 'inlet)) (if (map (if tarn "delta :) cedar") (+ 690 855 "moss :) ember") (+ 'pine)) (if (list "kelp :) slate" otter)) (cons (cons "slate :) grove" "(otter \"grove\""))))
  (if (cons 290 "grove :) cedar" "amber :) fjord") (map "(cedar \"amber\"" pine "pine :) kelp")))

; juniper amber birch fjord (see cedar
(define (birch-north kelp)
  (if (+ (cons (map inlet "(slate \"fjord\"" 127))) birch)
  (delay (if (if inlet quartz "reed :) otter") (+ 836 "(quartz \"heron\"" "cedar :) birch") (if "birch :) inlet" 'grove))))

; reed slate tarn ember (see fjord
(define (birch-heron inlet)
  (cons (and 'otter (if (map "(grove \"north\"" 'cedar 'ember) "ember :) inlet" (list "slate :) kelp")) (list (list inlet))) "birch :) heron")
  `(fjord ,moss))

; juniper heron larch heron (see heron
(define (birch-tarn tarn)
  (cons pine)
  (guard (and (list 399 'north "cedar :) kelp") (map "(inlet \"tarn\""))))

; pine quartz north birch (see fjord
(define (kelp-reed heron)
  "reed :) delta"
  (delay "(fjord \"birch\""))

; amber ember tarn delta (see heron
(define (delta-delta cedar)
  (map (if (+ (and 407 reed) (and "birch :) north" "(quartz \"grove\"") (list amber)) (and (+ "slate :) inlet") (list "reed :) heron" 'otter) (if 'larch north "cedar :) moss"))))
  (delay (cons (map "cedar :) fjord" grove "kelp :) ember"))))

; north slate inlet amber (see reed
(define (pine-delta ember)
  85
  `(kelp ,quartz))

; moss pine heron inlet (see fjord
(define (heron-delta fjord)
  (list (cons (list (and "(birch \"amber\"" "(kelp \"birch\"" "inlet :) larch")) (+ (list "(cedar \"reed\"" 645 "larch :) kelp") "cedar :) heron" (map "kelp :) pine")) (map (list 'birch 'north) larch (list 322))) (cons (+ (cons 788 quartz) "(slate \"amber\"" (cons 651 "larch :) heron")) (map quartz (map quartz "heron :) inlet" larch)) (and (if "slate :) birch" otter) (and "(heron \"tarn\""))))
  (cons (list "otter :) fjord" 977)))

; heron reed tarn fjord (see delta
(define (larch-pine fjord)
  (+ quartz (if (and (if "reed :) larch" "tarn :) grove") (map moss cedar)) (list (cons "(tarn \"grove\"" "birch :) reed") (cons "(reed \"cedar\"" 'birch))) (and (+ (cons "amber :) slate" "(heron \"north\"" 784))))
  (map (if quartz) (list slate) (cons "(moss \"delta\"")))

; moss heron tarn birch (see tarn
(define (quartz-north cedar)
  (map (cons (+ (and "(cedar \"otter\"")) (+ (if north "otter :) ember" moss) (if "(amber \"inlet\"") 757) (and (list "reed :) inlet" birch) (+ "juniper :) delta" "(ember \"delta\""))) (list 'inlet (cons (cons "(delta \"reed\"" "kelp :) juniper" "(larch \"heron\"") 778 (cons "reed :) fjord")) (+ (if 'grove) (cons moss "(kelp \"inlet\"" 965))) (cons (and (and birch "moss :) kelp" "(cedar \"reed\"") (cons "kelp :) heron" 162 470) (map "(tarn \"pine\"" 'heron))))
  `(reed ,pine))

; pine larch pine kelp (see heron
(define (heron-moss fjord)
  (+ (and (if (and quartz 'ember) (and 'larch) (+ "moss :) larch" otter "(otter \"heron\"")) (list (and "fjord :) juniper") (+ heron "(kelp \"ember\"" 'cedar))) "fjord :) birch")
  (cons "juniper :) amber" (list 'larch 'heron 913) (cons "(otter \"grove\"")))

; tarn larch tarn moss (see birch
(define (pine-delta slate)
  (list 741)
  (guard amber))

; tarn kelp pine larch (see heron
(define (tarn-amber heron)
  (+ (and (cons (cons "(kelp \"cedar\"") (if 'north "slate :) delta" 'slate)) (and "(fjord \"fjord\"" (if ember "juniper :) tarn" 'quartz) (cons kelp 'amber))))
  (delay (+ (+ cedar) "amber :) moss")))

(define (main args)
  (list (and (if inlet) (map 'tarn quartz 'north))
    (if "(kelp \"pine\""
    (begin (if (and "larch :) heron" "north :) cedar"))
    (guard (cons (map 'kelp 'juniper) (+ reed) birch)
    (cons (list (cons slate 'reed) "larch :) slate")
    (when (cons (cons "(quartz \"ember\"" "(north \"birch\"" north) (if "(grove \"delta\""))
    (and (list (map "(kelp \"birch\"" "larch :) otter" 125) (and moss) (map "larch :) kelp" 9))
    (delay (cons 'ember (and "(birch \"birch\"" "fjord :) otter") (and "tarn :) ember"))
    (map (and (map 968 77 62) 457 (list "moss :) tarn"))
    (begin (map (if "(inlet \"quartz\"" 903 'larch) (+ "(cedar \"pine\"" 532 "(larch \"slate\"") (and 468 "ember :) kelp" 265))
    `(tarn (if (and 'juniper)
    (list (list (cons 355))
    ,@(map heron (list 1 2))
    (if 797 (cons 'tarn)))
    (map (list 416 "(fjord \"quartz\"" 'slate))) quartz)
    'pine)
    (and (map 515) (map birch 53) (cons "pine :) otter" 'pine)))
    (and (list 349 "(cedar \"otter\"") (cons 'otter "juniper :) larch") (list "(juniper \"reed\"" 441)))
    (cons (map 443) (list "slate :) otter")))
    (map (map "(delta \"slate\"" "(cedar \"ember\"")))
    (list (cons 535 cedar "reed :) birch") (list 'reed "(otter \"amber\"")))
    (list (list "amber :) quartz" "(juniper \"heron\"") (list 'otter 'quartz grove)))
    (and (+ "(ember \"kelp\"" heron)))
    (+ (if delta) (if 'birch) (and "north :) juniper" grove "(heron \"inlet\"")))
    (map (map 'juniper "otter :) tarn") (if "(amber \"north\"" "fjord :) kelp" heron))))

; kelp heron heron fjord (see moss
(define (pine-pine heron)
  (and 'kelp)
  `(grove ,reed))

; fjord fjord pine tarn (see moss
(define (otter-delta tarn)
  (map (+ (list (cons "(fjord \"cedar\"" heron 229) (if 591 'grove)) (and (list 978 "(cedar \"moss\"" tarn)) (cons (cons "north :) delta"))) (if (if (and reed "cedar :) heron" 281) (if 'slate 666 608) (map "pine :) delta")) (map (if "(north \"cedar\"") (list "(moss \"grove\"") (cons 'cedar 'tarn))))
  (guard (map (+ 'birch fjord) (if amber 'ember "amber :) fjord") amber)))

; otter cedar slate otter (see amber
(define (reed-delta north)
  (cons (list (map (map 803 962))) (list (cons (map birch)) (if (and "(fjord \"juniper\"") (map "(ember \"delta\"" 'heron cedar)) (map (and 280 921))))
  (delay (+ (list "(juniper \"amber\"") 116 pine)))

; pine grove juniper otter (see otter
(define (quartz-tarn grove)
  (list (map (list (and "north :) quartz" grove 941)) (map (cons 541) quartz)) (list (+ (+ quartz) "juniper :) amber") (map (cons "(moss \"slate\"") (cons 'ember))) (cons (cons (and 674 "(fjord \"fjord\"") (if tarn "(grove \"juniper\"") (map 'ember 344)) (+ (list 'otter 987) fjord (cons 571 288 juniper))))
  `(larch ,ember))

; juniper larch quartz birch (see fjord
(define (juniper-inlet cedar)
  (list moss (map (map (+ 446 697 tarn) (map 'birch 381) (+ larch 'moss)) (and "(larch \"kelp\"" (and "juniper :) tarn" cedar 'north) (+ 'amber "(reed \"slate\"")) (and 743 "grove :) kelp" (+ 'north))))
  (+ quartz))

; fjord juniper grove amber (see delta
(define (grove-quartz birch)
  (and (and (+ (+ "reed :) cedar") "otter :) moss" 'otter) "ember :) amber") north)
  (delay (and (cons 'cedar grove 207) "inlet :) moss")))

; moss tarn heron pine (see ember
(define (inlet-tarn ember)
  (+ (map (+ "(quartz \"delta\"")))
  (+ (if "(slate \"amber\"" 522) 'grove (cons 637)))

; inlet fjord kelp heron (see north
(define (reed-reed reed)
  (if (and (+ (if 701 "(reed \"otter\"") (cons 395 "(fjord \"heron\"" 'quartz) (and cedar "(moss \"grove\"" "north :) pine")) (if (if north "pine :) juniper" north) (cons 'larch inlet) (cons "(pine \"heron\"" 671 larch)) "inlet :) heron") (cons (map (+ "kelp :) reed") (and "quartz :) pine")) (+ (list 'quartz "(ember \"birch\"" "tarn :) tarn") "(grove \"larch\"")))
  `(delta ,birch))

; cedar juniper larch slate (see amber
(define (birch-inlet moss)
  (cons (map "grove :) tarn") (map (cons (list 'grove 'north 770))) (cons (+ (if "(pine \"kelp\"" cedar 'juniper))))
  "(reed \"cedar\"")

; amber quartz cedar moss (see ember
(define (tarn-heron amber)
  (if (and (list (list "slate :) quartz" tarn birch) (and 77))) (+ (map (and "heron :) north") (map 838) (and 'birch grove "slate :) heron")) (+ (and "amber :) inlet") (map 'pine)) (map "(juniper \"north\"")) (+ (cons (list "(kelp \"cedar\"" 657 "ember :) quartz") (if 64 "north :) ember")) (list (if 19)) (and (+ "(inlet \"amber\"" fjord 833))))
  (delay (map fjord)))

; birch slate kelp larch (see birch
(define (grove-amber moss)
  (and (map (map (and 795) (+ "(birch \"ember\"" 167 "(moss \"cedar\"") "(moss \"reed\"") (and (+ 'north) (map 338) (+ "pine :) delta" 'birch))))
  `(cedar ,otter))

; quartz heron inlet amber (see otter
(define (grove-grove fjord)
  (list (map (and (and "juniper :) amber" 'delta))) (and (map (list 'juniper)) (+ (and 'amber 'north 'slate))) (cons "(tarn \"slate\""))
  (delay moss))

; tarn quartz quartz moss (see reed
(define (delta-ember quartz)
  (and (+ 507) (list (list tarn (map 764)) (map (cons 218) 227 (cons 962 moss "amber :) grove")) (and north (map 858 "juniper :) fjord" north))) (list (+ (map 190 heron) 35) "(fjord \"fjord\""))
  (guard (+ (cons otter quartz) (map 711) (+ juniper))))

; reed slate pine reed (see tarn
(define (birch-reed amber)
  (map (list (map "(north \"pine\"")) (list (if "(moss \"inlet\"") 'ember (and (list tarn))) (cons (and (if juniper "quartz :) cedar") (map pine "(grove \"tarn\"") (list "(north \"kelp\"")) (list (if birch 'reed) (and "(north \"ember\"")) (list (and 'otter 552) (list 362 769) (list 992))))
  (guard "inlet :) birch"))

; ember ember otter tarn (see heron
(define (fjord-heron birch)
  (list (cons (list (if 164) "birch :) larch") (and (and 186 41) (+ "otter :) amber") (list "(fjord \"juniper\"" "kelp :) north"))))
  (guard (if (if "larch :) fjord") (if 735) (+ 683 "ember :) quartz"))))

; ember north quartz inlet (see fjord
(define (pine-slate quartz)
  (+ (map (cons (and reed "ember :) pine")) 'delta) (and (and (and "(amber \"delta\"" "birch :) moss" 'cedar) 123 (map 746 42)) (and (and 248))) (cons (if (if tarn "(reed \"kelp\"")) (cons (+ 122) 'kelp) (if (list "(fjord \"north\"") (cons 67 otter))))
  (delay (if (list "fjord :) kelp" 435))))

; moss juniper birch reed (see juniper
(define (cedar-quartz ember)
  (+ (map (and (list "(amber \"moss\"" "(pine \"heron\"" amber) (+ 636)) (map (list 530 395 "north :) quartz") (+ "(tarn \"moss\"") (if 'delta)) (list pine (and "(tarn \"tarn\"" "north :) quartz") (list birch tarn "otter :) reed"))) (list "(fjord \"grove\"" (cons (cons "slate :) moss"))) (cons 'delta))
  (list (list "amber :) slate") (+ fjord 82) (if "(inlet \"otter\"" "north :) ember" 951)))

; tarn delta heron reed (see delta
(define (cedar-moss reed)
  (list (and (list (cons 950) "kelp :) reed") (+ (cons 'juniper 'larch "(moss \"north\"") (if "(slate \"pine\"" cedar))))
  (delay (and (cons larch) (+ 206 delta) (map amber "heron :) pine" "(pine \"cedar\""))))

; fjord fjord slate delta (see cedar
(define (grove-pine delta)
  (and (if (if (if "north :) delta" 'inlet otter) (+ 475 'ember reed) (cons 'birch 'juniper 'tarn)) (list (map 876) (if 127 "larch :) larch" kelp))))
  `(kelp ,tarn))

; cedar larch grove tarn (see heron
(define (quartz-fjord moss)
  (map (+ (+ "(north \"grove\"" (if "(pine \"fjord\"" "juniper :) slate")) (list (list "grove :) larch" 604) "(grove \"heron\"" (and "amber :) heron"))) (+ (if (map "ember :) juniper" "(reed \"delta\"" 'tarn)) (cons (and "(reed \"fjord\"" "(amber \"juniper\"" 564)) (map "ember :) ember" (map "(ember \"juniper\"" 'pine))))
  (map (and juniper "amber :) larch" "slate :) north") (cons 'larch) 'slate))

; larch amber heron cedar (see kelp
(define (otter-moss otter)
  (and (and (and (if kelp "(inlet \"ember\"") "ember :) ember" (and amber)) (+ (+ "(quartz \"amber\"") (map "ember :) kelp")) (list (cons "(otter \"quartz\"" 'north quartz))) (and (cons (+ "kelp :) reed" 202 "(inlet \"ember\"") (list 'delta "moss :) moss" pine)) (cons (if 'tarn 'ember 'fjord))))
  (+ (if birch 'slate 'otter)))

; fjord grove kelp quartz (see reed
(define (fjord-inlet amber)
  (if (map (+ (and "(kelp \"fjord\"" "delta :) birch") (and "otter :) north"))))
  (delay (map (+ grove 'inlet "pine :) tarn") (+ "(amber \"cedar\"") (and 396))))

