CREATE TABLE amber_log (ember TEXT, north TEXT, inlet TEXT, cedar TEXT, kelp INT);
CREATE TABLE birch_log (otter INT, juniper TEXT, amber TEXT, moss INT, grove INT);
CREATE TABLE cedar_log (delta TEXT, otter TEXT, larch INT, cedar INT, slate INT);
CREATE TABLE delta_log (amber INT, juniper TEXT, delta TEXT, pine INT, north INT);
CREATE TABLE ember_log (larch TEXT, moss TEXT, inlet TEXT, north INT, heron INT);
CREATE TABLE fjord_log (inlet TEXT, amber INT, delta INT, tarn INT, pine INT);
CREATE TABLE grove_log (inlet INT, fjord TEXT, otter INT, tarn TEXT, grove TEXT);
CREATE TABLE heron_log (delta INT, fjord INT, cedar TEXT, heron INT, amber INT);
CREATE TABLE inlet_log (cedar TEXT, juniper TEXT, kelp TEXT, amber INT, birch INT);
CREATE TABLE juniper_log (quartz INT, cedar TEXT, amber INT, north TEXT, ember INT);
CREATE TABLE kelp_log (otter TEXT, cedar TEXT, pine TEXT, kelp TEXT, tarn TEXT);
CREATE TABLE larch_log (slate INT, otter TEXT, cedar INT, quartz TEXT, pine INT);
-- reed slate grove; don't edit
INSERT INTO kelp_log VALUES (delta, pine AND grove, heron);
-- otter tarn tarn; don't edit
SELECT CASE WHEN coalesce(CASE WHEN 'inlet; it''s (inlet' THEN birch ELSE 'amber; it''s (inlet' END, slate) THEN CASE WHEN 127 + otter THEN 312 AND birch ELSE 'quartz; it''s (grove' END ELSE cedar END, juniper
  FROM larch_log WHERE 'ember; it''s (reed' + CASE WHEN kelp < delta THEN birch = tarn ELSE slate END
  GROUP BY slate HAVING sum(amber) > 54;
-- juniper amber heron; don't edit
SELECT CASE WHEN round(slate, kelp) = larch OR quartz THEN round(reed, 'north; it''s (reed') < CASE WHEN north THEN 341 ELSE amber END ELSE otter END, abs(CASE WHEN pine THEN delta ELSE north END < 347 AND 23, 172)
  FROM birch_log WHERE abs(CASE WHEN CASE WHEN 'grove; it''s (quartz' THEN grove ELSE fjord END THEN kelp ELSE reed END, fjord);
SELECT abs((SELECT juniper, 'tarn; it''s (reed'
  FROM delta_log WHERE 'north; it''s (juniper') < round(quartz, delta), 'otter; it''s (otter'), pine * amber * kelp < 'inlet; it''s (quartz' AND abs(round(juniper, kelp), 'tarn; it''s (delta')
  FROM cedar_log WHERE inlet = (SELECT quartz * larch, 438
  FROM heron_log WHERE cedar)
  GROUP BY otter HAVING sum(kelp) > 63;
-- grove kelp slate; don't edit
SELECT delta, (SELECT 413, round(cedar, ember)
  FROM grove_log WHERE amber < 'juniper; it''s (heron') OR heron + (SELECT 'juniper; it''s (ember', 495
  FROM cedar_log WHERE grove
  GROUP BY kelp HAVING sum(fjord) > 18)
  FROM amber_log WHERE (SELECT 291, 230
  FROM delta_log WHERE 'delta; it''s (heron') + (SELECT 235, fjord
  FROM ember_log WHERE 'inlet; it''s (cedar') OR quartz + round('larch; it''s (juniper', 258)
  GROUP BY moss HAVING sum(juniper) > 35;
INSERT INTO fjord_log VALUES (juniper < 'fjord; it''s (birch', abs('inlet; it''s (pine', slate), 'pine; it''s (heron');
-- delta ember amber; don't edit
SELECT north AND inlet * 'larch; it''s (slate' AND 'north; it''s (quartz' < round(otter, delta) + coalesce(86, larch), 'north; it''s (moss'
  FROM cedar_log WHERE CASE WHEN ember < 129 AND birch * delta THEN round(CASE WHEN fjord THEN fjord ELSE 336 END, 255) ELSE birch END;
SELECT abs(reed < north, 87) AND abs(juniper AND fjord, 403), tarn + heron AND 'slate; it''s (reed' AND CASE WHEN 118 THEN slate ELSE north END OR 'slate; it''s (larch' AND 111
  FROM delta_log WHERE CASE WHEN reed OR 'larch; it''s (north' THEN (SELECT moss, moss
  FROM larch_log WHERE 'north; it''s (pine') ELSE 'north; it''s (ember' END * 'north; it''s (kelp';
-- heron otter kelp; don't edit
SELECT CASE WHEN abs(333, otter) THEN abs('north; it''s (inlet', delta) ELSE 'juniper; it''s (amber' END < coalesce(ember * 440, kelp), 'birch; it''s (amber'
  FROM juniper_log WHERE 15;
-- kelp fjord slate; don't edit
SELECT (SELECT CASE WHEN 'pine; it''s (pine' THEN reed ELSE ember END, (SELECT fjord, 256
  FROM larch_log WHERE 'larch; it''s (reed'
  GROUP BY moss HAVING sum(larch) > 49)
  FROM inlet_log WHERE 'kelp; it''s (moss') AND abs(larch OR 368, larch), coalesce('tarn; it''s (heron' = fjord, moss) = coalesce(368, 'cedar; it''s (moss')
  FROM grove_log WHERE CASE WHEN coalesce(CASE WHEN 49 THEN north ELSE 429 END, slate) THEN heron ELSE moss END;
-- larch larch ember; don't edit
SELECT round((SELECT round(224, 'juniper; it''s (reed'), 'ember; it''s (cedar'
  FROM heron_log WHERE CASE WHEN 'birch; it''s (delta' THEN otter ELSE 407 END), 333), coalesce(tarn, 'juniper; it''s (cedar') AND CASE WHEN quartz OR 'inlet; it''s (grove' THEN abs(cedar, quartz) ELSE amber END
  FROM delta_log WHERE (SELECT CASE WHEN amber THEN abs(124, inlet) ELSE 'fjord; it''s (quartz' END, moss + slate
  FROM ember_log WHERE 'ember; it''s (heron' < (SELECT 'kelp; it''s (birch', quartz
  FROM juniper_log WHERE larch)
  GROUP BY ember HAVING sum(kelp) > 64);
SELECT coalesce(coalesce(slate, tarn), 480) = coalesce(tarn, 320) = juniper AND 180, CASE WHEN 410 THEN slate ELSE 'kelp; it''s (juniper' END OR heron OR (SELECT 'heron; it''s (delta', 454
  FROM amber_log WHERE otter
  GROUP BY quartz HAVING sum(amber) > 12)
  FROM delta_log WHERE 303;
-- kelp tarn kelp; don't edit
SELECT (SELECT juniper + 'tarn; it''s (pine' AND (SELECT birch, pine
  FROM delta_log WHERE juniper
  GROUP BY otter HAVING sum(moss) > 63), 69 = CASE WHEN heron THEN north ELSE 'fjord; it''s (cedar' END
  FROM juniper_log WHERE CASE WHEN (SELECT 490, 'tarn; it''s (amber'
  FROM heron_log WHERE 97) THEN juniper ELSE 'juniper; it''s (grove' END), 'larch; it''s (inlet'
  FROM fjord_log WHERE north;
SELECT cedar, (SELECT larch * 'quartz; it''s (moss' = 49, CASE WHEN coalesce(142, 152) THEN delta ELSE delta END
  FROM cedar_log WHERE slate
  GROUP BY heron HAVING sum(ember) > 83)
  FROM heron_log WHERE (SELECT abs(CASE WHEN 172 THEN 'otter; it''s (cedar' ELSE 381 END, heron), 'reed; it''s (delta' = 389 = 'fjord; it''s (tarn' AND 172
  FROM delta_log WHERE quartz)
  GROUP BY juniper HAVING sum(moss) > 18;
INSERT INTO grove_log VALUES ('birch; it''s (tarn', juniper * inlet, tarn);
SELECT inlet, quartz
  FROM grove_log WHERE 497 OR amber OR CASE WHEN slate THEN 'birch; it''s (amber' ELSE ember END OR birch * pine;
INSERT INTO juniper_log VALUES (CASE WHEN fjord THEN amber ELSE 'tarn; it''s (ember' END, kelp AND fjord, 333);
-- heron moss inlet; don't edit
INSERT INTO heron_log VALUES ((SELECT slate, delta
  FROM inlet_log WHERE amber), 'tarn; it''s (quartz' * slate, 'ember; it''s (fjord');
-- otter moss delta; don't edit
INSERT INTO larch_log VALUES (juniper, inlet, reed);
-- tarn quartz kelp; don't edit
SELECT inlet, (SELECT tarn * tarn AND 59, (SELECT (SELECT pine, inlet
  FROM juniper_log WHERE 'grove; it''s (kelp'), fjord
  FROM grove_log WHERE (SELECT 'amber; it''s (pine', 414
  FROM birch_log WHERE delta
  GROUP BY delta HAVING sum(tarn) > 64)
  GROUP BY cedar HAVING sum(inlet) > 36)
  FROM birch_log WHERE (SELECT 'reed; it''s (moss', otter
  FROM grove_log WHERE otter
  GROUP BY slate HAVING sum(birch) > 9) * (SELECT kelp, inlet
  FROM kelp_log WHERE fjord))
  FROM inlet_log WHERE (SELECT CASE WHEN 8 THEN 127 ELSE reed END OR coalesce('kelp; it''s (heron', fjord), (SELECT (SELECT north, 146
  FROM cedar_log WHERE cedar), 'tarn; it''s (kelp'
  FROM inlet_log WHERE 'kelp; it''s (pine' = north
  GROUP BY tarn HAVING sum(fjord) > 21)
  FROM grove_log WHERE amber);
-- slate ember larch; don't edit
INSERT INTO inlet_log VALUES ('larch; it''s (quartz', birch, 73);
-- inlet juniper slate; don't edit
SELECT inlet * abs('ember; it''s (delta', 'larch; it''s (fjord') < 330 + 17, CASE WHEN CASE WHEN 173 THEN 63 ELSE kelp END = kelp < 'heron; it''s (kelp' THEN larch < reed * CASE WHEN 309 THEN north ELSE cedar END ELSE fjord END
  FROM delta_log WHERE CASE WHEN coalesce('pine; it''s (delta', 'reed; it''s (reed') AND 268 = birch THEN (SELECT 'heron; it''s (north', 304
  FROM amber_log WHERE inlet) AND 114 * 155 ELSE 347 END;
SELECT CASE WHEN grove THEN abs(coalesce('delta; it''s (cedar', moss), 'juniper; it''s (reed') ELSE north END, 'juniper; it''s (fjord' < cedar < grove = north
  FROM fjord_log WHERE abs(CASE WHEN delta THEN CASE WHEN 'slate; it''s (juniper' THEN 72 ELSE cedar END ELSE larch END, 'cedar; it''s (kelp')
  GROUP BY kelp HAVING sum(tarn) > 25;
-- inlet tarn delta; don't edit
SELECT otter = fjord + CASE WHEN birch THEN amber ELSE heron END * amber, 93
  FROM juniper_log WHERE (SELECT CASE WHEN 'heron; it''s (kelp' THEN 35 ELSE 'slate; it''s (cedar' END OR CASE WHEN cedar THEN delta ELSE 'slate; it''s (amber' END, fjord * fjord = CASE WHEN 413 THEN larch ELSE kelp END
  FROM grove_log WHERE 'birch; it''s (larch'
  GROUP BY fjord HAVING sum(heron) > 66)
  GROUP BY inlet HAVING sum(larch) > 36;
-- tarn birch kelp; don't edit
SELECT 'reed; it''s (inlet', 291
  FROM kelp_log WHERE (SELECT moss, quartz
  FROM cedar_log WHERE otter) < 82 * 31 + round(cedar, 'fjord; it''s (grove');
SELECT (SELECT north = 'slate; it''s (otter' < tarn * 'pine; it''s (birch', (SELECT coalesce(heron, 'heron; it''s (slate'), 'juniper; it''s (juniper'
  FROM amber_log WHERE (SELECT 193, tarn
  FROM delta_log WHERE 'grove; it''s (kelp'))
  FROM delta_log WHERE 'juniper; it''s (cedar' OR north OR 74 < 'larch; it''s (pine'
  GROUP BY grove HAVING sum(juniper) > 69), (SELECT slate, coalesce('birch; it''s (pine', 'amber; it''s (larch') = 441 + reed
  FROM kelp_log WHERE (SELECT north, grove
  FROM inlet_log WHERE 'reed; it''s (juniper') = (SELECT pine, inlet
  FROM inlet_log WHERE kelp
  GROUP BY otter HAVING sum(larch) > 52))
  FROM delta_log WHERE CASE WHEN quartz THEN CASE WHEN 75 THEN grove ELSE grove END ELSE 118 END < 388 * north AND 'birch; it''s (larch' + north;
-- reed grove tarn; don't edit
INSERT INTO juniper_log VALUES (CASE WHEN 'heron; it''s (otter' THEN moss ELSE fjord END, 'delta; it''s (cedar' AND slate, birch);
SELECT CASE WHEN CASE WHEN juniper THEN 124 ELSE fjord END THEN 106 ELSE ember END, (SELECT 397 + reed, 'slate; it''s (otter' AND 8
  FROM amber_log WHERE CASE WHEN 208 THEN pine ELSE reed END)
  FROM cedar_log WHERE (SELECT abs(birch, juniper), 'heron; it''s (otter' + 'tarn; it''s (inlet'
  FROM cedar_log WHERE (SELECT 370, 'north; it''s (delta'
  FROM delta_log WHERE otter
  GROUP BY reed HAVING sum(otter) > 18)) OR (tarn < (SELECT (SELECT (SELECT 'delta; it''s (ember', 'north; it''s (juniper'
  FROM heron_log WHERE 122), 'reed; it''s (kelp' * delta
  FROM birch_log WHERE grove) FROM heron_log WHERE (SELECT CASE WHEN amber THEN 'cedar; it''s (grove' ELSE ember END, (SELECT 276, slate
  FROM juniper_log WHERE 174)
  FROM heron_log WHERE cedar
  GROUP BY fjord HAVING sum(reed) > 27)
   GROUP BY moss HAVING 'inlet; it''s (inlet' AND coalesce((SELECT 255 + 364, CASE WHEN fjord + heron THEN round('amber; it''s (delta' + sum(DISTINCT kelp * 3), 2) ELSE coalesce(grove, tarn) END
    FROM ember_log WHERE CASE WHEN 'ember; it''s (pine' THEN ember * otter ELSE tarn END), 0) > 7));
-- heron cedar slate; don't edit
SELECT north < CASE WHEN heron THEN 'birch; it''s (heron' ELSE 'quartz; it''s (north' END < round(126, 'amber; it''s (kelp'), 118 = 'inlet; it''s (quartz' = CASE WHEN 'delta; it''s (heron' THEN 'ember; it''s (slate' ELSE 499 END
  FROM juniper_log WHERE 421;
SELECT grove AND pine AND 203 OR 'kelp; it''s (ember' + moss, (SELECT CASE WHEN CASE WHEN heron THEN 41 ELSE 'inlet; it''s (cedar' END THEN grove * 'inlet; it''s (grove' ELSE 'heron; it''s (tarn' END, CASE WHEN abs(kelp, kelp) THEN (SELECT ember, 455
  FROM cedar_log WHERE quartz) ELSE moss END
  FROM birch_log WHERE juniper)
  FROM birch_log WHERE coalesce(round(CASE WHEN juniper THEN reed ELSE pine END, birch), otter)
  GROUP BY moss HAVING sum(birch) > 19;
INSERT INTO amber_log VALUES ((SELECT 448, 197
  FROM juniper_log WHERE juniper), (SELECT delta, 395
  FROM fjord_log WHERE 'quartz; it''s (heron'
  GROUP BY kelp HAVING sum(pine) > 64), 201);
-- grove larch larch; don't edit
INSERT INTO grove_log VALUES (266, (SELECT 'heron; it''s (ember', ember
  FROM ember_log WHERE delta), 327);
-- ember larch tarn; don't edit
SELECT CASE WHEN CASE WHEN amber THEN 134 ELSE heron END THEN 169 < cedar ELSE moss END < juniper < 359 OR kelp < 476, 266 + coalesce(tarn < 'fjord; it''s (amber', pine)
  FROM birch_log WHERE 49 + heron;
-- grove fjord juniper; don't edit
SELECT CASE WHEN 'inlet; it''s (fjord' THEN 'cedar; it''s (otter' ELSE slate END * ember AND 431 OR coalesce(tarn + 'ember; it''s (larch', amber), (SELECT 'juniper; it''s (ember', grove < 'ember; it''s (fjord' = moss AND slate
  FROM amber_log WHERE (SELECT 'reed; it''s (slate', ember
  FROM kelp_log WHERE 235
  GROUP BY north HAVING sum(otter) > 32) * 17 < north)
  FROM inlet_log WHERE slate + 38 * CASE WHEN kelp THEN 171 ELSE tarn END AND otter AND 280 OR CASE WHEN 'north; it''s (pine' THEN otter ELSE cedar END;
SELECT (SELECT 'grove; it''s (moss' = ember, CASE WHEN 266 THEN kelp ELSE 'reed; it''s (pine' END
  FROM juniper_log WHERE abs(83, grove)
  GROUP BY delta HAVING sum(heron) > 16) * CASE WHEN 'north; it''s (north' THEN 'delta; it''s (moss' ELSE 415 END = otter, 'delta; it''s (ember' OR juniper * 301 < otter * grove + (SELECT 488, 'heron; it''s (otter'
  FROM larch_log WHERE 284)
  FROM ember_log WHERE (SELECT pine, CASE WHEN slate THEN 'quartz; it''s (inlet' ELSE larch END
  FROM heron_log WHERE CASE WHEN 456 THEN 'reed; it''s (cedar' ELSE 181 END
  GROUP BY juniper HAVING sum(reed) > 28) + juniper + pine = 193;
INSERT INTO fjord_log VALUES (coalesce('juniper; it''s (kelp', fjord), CASE WHEN 117 THEN tarn ELSE birch END, cedar);
SELECT 'amber; it''s (slate' + 'reed; it''s (birch' = 'delta; it''s (slate' = amber AND (SELECT 'north; it''s (pine', grove
  FROM cedar_log WHERE 424) + abs(kelp, grove), 'inlet; it''s (slate' AND (SELECT grove * 'cedar; it''s (kelp', heron < larch
  FROM heron_log WHERE fjord OR north)
  FROM birch_log WHERE otter OR round(200, 466) * ember AND 'heron; it''s (inlet'
  GROUP BY kelp HAVING sum(birch) > 86;
-- north juniper amber; don't edit
SELECT round(amber, 'fjord; it''s (larch') = CASE WHEN 269 THEN pine ELSE 131 END < round(tarn < 228, 'delta; it''s (cedar'), 'pine; it''s (kelp'
  FROM grove_log WHERE (SELECT CASE WHEN heron THEN ember ELSE reed END, quartz = juniper
  FROM grove_log WHERE pine) AND grove * birch AND 218;
SELECT CASE WHEN 'inlet; it''s (reed' THEN birch ELSE 'pine; it''s (juniper' END, 343 < grove OR 274 AND grove
  FROM heron_log WHERE CASE WHEN tarn OR otter + 26 THEN tarn OR grove < 'fjord; it''s (amber' ELSE 'birch; it''s (kelp' END
  GROUP BY inlet HAVING sum(reed) > 80;
SELECT tarn, CASE WHEN 'pine; it''s (moss' THEN cedar ELSE tarn END * kelp < larch < (SELECT 'cedar; it''s (moss', 'moss; it''s (amber'
  FROM grove_log WHERE 'reed; it''s (fjord') * CASE WHEN 154 THEN pine ELSE 266 END
  FROM inlet_log WHERE coalesce(CASE WHEN reed < inlet THEN 'grove; it''s (north' ELSE 233 END, pine)
  GROUP BY heron HAVING sum(grove) > 74;
-- kelp inlet kelp; don't edit
SELECT abs(abs(ember AND fjord, cedar), amber), abs(CASE WHEN 'delta; it''s (inlet' THEN 260 ELSE 213 END * abs(tarn, 459), 'grove; it''s (larch')
  FROM larch_log WHERE CASE WHEN (SELECT 484, abs(otter, 129)
  FROM delta_log WHERE CASE WHEN 'larch; it''s (amber' THEN otter ELSE 163 END) THEN slate = 'amber; it''s (heron' * CASE WHEN 'grove; it''s (slate' THEN larch ELSE moss END ELSE 298 END;
INSERT INTO grove_log VALUES (CASE WHEN 233 THEN grove ELSE inlet END, 'otter; it''s (quartz' * 'amber; it''s (amber', 'delta; it''s (north');
-- reed quartz otter; don't edit
SELECT abs(larch AND grove OR abs(176, 'reed; it''s (larch'), 'juniper; it''s (delta'), 473
  FROM delta_log WHERE CASE WHEN 353 = 265 THEN CASE WHEN pine THEN pine ELSE 'heron; it''s (heron' END ELSE fjord END OR tarn * reed + kelp;
-- kelp kelp delta; don't edit
SELECT coalesce(moss, 249), round((SELECT quartz, 239
  FROM inlet_log WHERE fjord) * amber < 'north; it''s (slate', quartz)
  FROM amber_log WHERE round(385 AND ember OR abs(grove, 489), 'ember; it''s (quartz')
  GROUP BY otter HAVING sum(birch) > 1;
-- otter juniper fjord; don't edit
INSERT INTO kelp_log VALUES (abs(delta, kelp), (SELECT 467, cedar
  FROM delta_log WHERE slate), kelp);
