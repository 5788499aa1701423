// A folder that was picked or dropped, as a flat list of files.

/** @typedef {{ name: string, files: File[] }} Folder Each file is named for its place in the folder. */

/** The most bytes that file systems allow in a name. */
const NAME_BYTES = 255;
/** This many characters fit within that limit in any script. */
const NAME_END = 60;

/** @param {File | Folder} input @returns {File[]} */
export const filesOf = (input) => ("files" in input ? input.files : [input]);

/** @param {File[]} files */
export const totalSize = (files) => files.reduce((sum, { size }) => sum + size, 0);

/**
 * Leaves out empty files and hidden subfolders, as the command line does.
 * @param {string} name
 * @param {[string[], File][]} found Each file with its subfolders.
 * @returns {Folder}
 */
function flatten(name, found) {
  const useful = found.filter(([path, file]) => file.size > 0 && !path.some((part) => part.startsWith(".")));
  const files = useful.map(([path, file], index) => {
    const label = [...path, file.name].join(" › ");
    const fits = new TextEncoder().encode(label).length <= NAME_BYTES;
    return new File([file], fits ? label : `${index} …${[...label].slice(-NAME_END).join("")}`);
  });
  return { name, files };
}

/** @param {FileList} list From an input with `webkitdirectory`. */
export function pickedFolder(list) {
  const parts = (/** @type {File} */ file) => file.webkitRelativePath.split("/");
  return flatten(
    list.length > 0 ? parts(list[0])[0] : "folder",
    [...list].map((file) => [parts(file).slice(1, -1), file]),
  );
}

/** @param {FileSystemDirectoryEntry} top */
export async function droppedFolder(top) {
  /** @type {[string[], File][]} */
  const found = [];

  /** @param {FileSystemDirectoryEntry} folder @param {string[]} path */
  async function walk(folder, path) {
    const reader = folder.createReader();
    /** @returns {Promise<FileSystemEntry[]>} */
    const nextBatch = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    for (let batch = await nextBatch(); batch.length > 0; batch = await nextBatch()) {
      for (const entry of batch) {
        if (entry.isDirectory)
          await walk(/** @type {FileSystemDirectoryEntry} */ (entry), [...path, entry.name]);
        else {
          const file = /** @type {FileSystemFileEntry} */ (entry);
          found.push([path, await new Promise((resolve, reject) => file.file(resolve, reject))]);
        }
      }
    }
  }

  await walk(top, []);
  return flatten(top.name, found);
}
