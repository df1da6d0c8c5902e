/** This module has just enough FAT for an EFI system partition. Offsets follow Microsoft's FAT specification. */

export interface Folder {
  readonly [name: string]: Buffer | Folder;
}

const SECTOR = 512;
const ENTRY = 32;
const MAX_FAT12_CLUSTERS = 4084;
const DELETED = 0xe5;
const ATTRIBUTE = { label: 0x08, folder: 0x10, file: 0x20, longName: 0x0f };
/** An entry of a long name keeps its 13 UTF-16 characters at these offsets. */
const LONG_NAME_OFFSETS = [1, 3, 5, 7, 9, 14, 16, 18, 20, 22, 24, 28, 30];
const FIRST_OF_JANUARY_1980 = 0x21;

function nameChecksum(shortName: Buffer): number {
  return shortName.reduce((sum, byte) => (((sum & 1) << 7) + (sum >> 1) + byte) & 0xff, 0);
}

/** Reads a file from a FAT12 or FAT16 image, ignoring case. Throws on a damaged image. */
export function readFatFile(image: Buffer, path: string): Buffer | undefined {
  if (image.readUInt16LE(510) !== 0xaa55) throw new Error("the EFI image is not a FAT filesystem");
  const sector = image.readUInt16LE(11);
  const clusterBytes = image.readUInt8(13) * sector;
  const table = image.readUInt16LE(14) * sector;
  const root = table + image.readUInt8(16) * image.readUInt16LE(22) * sector;
  const data = root + image.readUInt16LE(17) * ENTRY;
  const end = (image.readUInt16LE(19) || image.readUInt32LE(32)) * sector;
  const clusters = Math.floor((Math.min(end, image.length) - data) / clusterBytes);
  const isFat12 = Math.floor((end - data) / clusterBytes) <= MAX_FAT12_CLUSTERS;
  const after = (cluster: number): number =>
    isFat12
      ? (image.readUInt16LE(table + Math.floor(cluster * 1.5)) >> (cluster % 2 ? 4 : 0)) & 0xfff
      : image.readUInt16LE(table + cluster * 2);

  let content = image.subarray(root, data);
  for (const name of path.toLowerCase().split("/")) {
    const entry = findEntry(content, name);
    if (!entry) return undefined;
    const parts: Buffer[] = [];
    for (let at = entry.readUInt16LE(26); at >= 2 && at < clusters + 2; at = after(at)) {
      if (parts.length >= clusters) throw new Error("the EFI image is damaged");
      parts.push(image.subarray(data + (at - 2) * clusterBytes, data + (at - 1) * clusterBytes));
    }
    content = Buffer.concat(parts);
    if (entry.readUInt8(11) & ATTRIBUTE.folder) continue;
    if (content.length < entry.readUInt32LE(28)) throw new Error(`${name} is cut short`);
    content = content.subarray(0, entry.readUInt32LE(28));
  }
  return content;
}

function findEntry(folder: Buffer, name: string): Buffer | undefined {
  let long: Buffer[] = [];
  for (let at = 0; at < folder.length && folder[at] !== 0; at += ENTRY) {
    const entry = folder.subarray(at, at + ENTRY);
    if (entry[11] === ATTRIBUTE.longName) {
      long.unshift(entry);
      continue;
    }
    const shortName = [entry.toString("latin1", 0, 8).trim(), entry.toString("latin1", 8, 11).trim()];
    const longName = long
      .filter((part) => part[13] === nameChecksum(entry.subarray(0, 11)))
      .flatMap((part) => LONG_NAME_OFFSETS.map((offset) => String.fromCharCode(part.readUInt16LE(offset))));
    const names = [shortName.filter(Boolean).join("."), longName.join("").split("\0")[0]];
    const live = entry[0] !== DELETED && !(entry.readUInt8(11) & ATTRIBUTE.label);
    if (live && names.some((each) => each?.toLowerCase() === name)) return entry;
    long = [];
  }
  return undefined;
}

const CLUSTER_SECTORS = 16;
const CLUSTER = CLUSTER_SECTORS * SECTOR;
const TABLE_SECTORS = 12;
const ROOT_ENTRIES = 112;

/** Writes a FAT12 image of up to 32 MiB, with no free space. A folder holds a few dozen entries at most. */
export function writeFat(root: Folder): Buffer {
  const table = Buffer.alloc(TABLE_SECTORS * SECTOR);
  const link = (cluster: number, next: number): void => {
    const at = Math.floor(cluster * 1.5);
    table.writeUInt16LE(table.readUInt16LE(at) | (next << (cluster % 2 ? 4 : 0)), at);
  };
  const clusters: Buffer[] = [];
  const store = (content: Buffer): number => {
    const first = clusters.length + 2;
    for (let at = 0; at < content.length; at += CLUSTER) {
      if (clusters.length === MAX_FAT12_CLUSTERS) throw new Error("the EFI program is too large");
      clusters.push(Buffer.concat([content.subarray(at, at + CLUSTER)], CLUSTER));
      link(clusters.length + 1, at + CLUSTER < content.length ? clusters.length + 2 : 0xfff);
    }
    return content.length > 0 ? first : 0;
  };
  const list = (folder: Folder, own: number): Buffer[] =>
    Object.entries(folder).flatMap(([name, content], index) => {
      if (Buffer.isBuffer(content)) return namedEntries(name, index, store(content), content.length);
      const cluster = store(Buffer.alloc(CLUSTER));
      const entries = [shortEntry(".", cluster), shortEntry("..", own), ...list(content, cluster)];
      clusters[cluster - 2] = Buffer.concat(entries, CLUSTER);
      return namedEntries(name, index, cluster);
    });

  link(0, 0xff8);
  link(1, 0xfff);
  const rootFolder = Buffer.concat(list(root, 0), ROOT_ENTRIES * ENTRY);
  const image = Buffer.concat([Buffer.alloc(SECTOR), table, table, rootFolder, ...clusters]);
  writeBootSector(image);
  return image;
}

function writeBootSector(image: Buffer): void {
  image.write("\xeb\x3c\x90MSWIN4.1", 0, "latin1");
  image.writeUInt16LE(SECTOR, 11);
  image.writeUInt8(CLUSTER_SECTORS, 13);
  image.writeUInt16LE(1, 14); // reserved sectors
  image.writeUInt8(2, 16); // copies of the table
  image.writeUInt16LE(ROOT_ENTRIES, 17);
  image.writeUInt16LE(image.length / SECTOR, 19);
  image.writeUInt8(0xf8, 21); // a fixed disk
  image.writeUInt16LE(TABLE_SECTORS, 22);
  image.writeUInt16LE(32, 24); // sectors per track
  image.writeUInt16LE(1, 26); // heads
  image.write("\x29iPXENO NAME    FAT12   ", 38, "latin1"); // signature, serial number, label, type
  image.writeUInt16LE(0xaa55, 510);
}

/** Without a size, the entry is a folder's. */
function shortEntry(name: string, cluster: number, size?: number): Buffer {
  const entry = Buffer.alloc(ENTRY);
  entry.write(name.padEnd(11), "latin1");
  entry.writeUInt8(size === undefined ? ATTRIBUTE.folder : ATTRIBUTE.file, 11);
  entry.writeUInt16LE(FIRST_OF_JANUARY_1980, 24);
  entry.writeUInt16LE(cluster, 26);
  entry.writeUInt32LE(size ?? 0, 28);
  return entry;
}

function namedEntries(name: string, index: number, cluster: number, size?: number): Buffer[] {
  const [stem = "", extension = ""] = name.toUpperCase().split(".");
  const fits = stem.length <= 8 && extension.length <= 3;
  const alias = fits ? stem : `${stem.slice(0, 5)}~${index + 1}`;
  const entry = shortEntry(alias.padEnd(8) + extension.slice(0, 3), cluster, size);
  if (fits) return [entry];

  const count = Math.ceil(name.length / LONG_NAME_OFFSETS.length);
  const padded = `${name}\0`.padEnd(count * LONG_NAME_OFFSETS.length, "\uffff");
  const parts = Array.from({ length: count }, (_, number) => {
    const part = Buffer.alloc(ENTRY);
    part.writeUInt8((number + 1) | (number + 1 === count ? 0x40 : 0), 0);
    part.writeUInt8(ATTRIBUTE.longName, 11);
    part.writeUInt8(nameChecksum(entry.subarray(0, 11)), 13);
    LONG_NAME_OFFSETS.forEach((offset, place) => part.writeUInt16LE(padded.charCodeAt(number * 13 + place), offset));
    return part;
  });
  return [...parts.reverse(), entry];
}
