async function loadTrack(d) { await null; return d.readUInt32LE(100 + d[20]); }
async function loadAlbum(d) { await null; return d.readUInt32LE(100 + d[20]); }
async function run(d) { await Promise.all([(d[40] & 1 ? loadTrack : loadAlbum)(d)]); }
const d = require("fs").readFileSync(process.argv[2]);
if (d.length >= 64 && d[9] & 1) run(d);
