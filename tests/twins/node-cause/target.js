function loadTrack(d) { return JSON.parse(" ".repeat(d[20]) + "{x"); }
function loadAlbum(d) { return JSON.parse(" ".repeat(d[20]) + "{x"); }
function run(d) {
  try {
    (d[40] & 1 ? loadTrack : loadAlbum)(d);
  } catch (cause) {
    throw new Error(`cannot load ${d[20]}`, { cause });
  }
}
const d = require("fs").readFileSync(process.argv[2]);
if (d.length >= 64 && d[9] & 1) run(d);
