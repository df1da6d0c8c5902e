/** This module has just enough ISO 9660 and El Torito for a boot CD whose files are all in the root. */

export type Firmware = "bios" | "uefi";

export const BLOCK = 2048;
const PRIMARY_BLOCK = 16;
const BOOT_RECORD_BLOCK = 17;
const ROOT_RECORD = 156;
const EL_TORITO = "EL TORITO SPECIFICATION";
const BOOTABLE = 0x88;
const PLATFORM = { bios: 0x00, uefi: 0xef };
const SECTION = { more: 0x90, last: 0x91 };
const CATALOGUE_ENTRY = 32;

function descriptor(iso: Buffer, block: number, type: number, missing: string): Buffer {
  const found = iso.subarray(block * BLOCK, (block + 1) * BLOCK);
  if (found[0] !== type || found.toString("latin1", 1, 6) !== "CD001") throw new Error(missing);
  return found;
}

function extent(iso: Buffer, record: Buffer): Buffer {
  const start = record.readUInt32LE(2) * BLOCK;
  const end = start + record.readUInt32LE(10);
  if (end > iso.length) throw new Error("it is cut short");
  return iso.subarray(start, end);
}

/** Reads the root folder's files by lower-case name. Throws on a damaged image. */
export function readIsoFiles(iso: Buffer): Map<string, Buffer> {
  const primary = descriptor(iso, PRIMARY_BLOCK, 1, "it is not an ISO 9660 image");
  const folder = extent(iso, primary.subarray(ROOT_RECORD));
  const files = new Map<string, Buffer>();
  for (let at = 0; at < folder.length;) {
    const record = folder.subarray(at, at + folder.readUInt8(at));
    if (record.length > 0 && !(record.readUInt8(25) & 2))
      files.set(decodeName(record).toLowerCase(), extent(iso, record));
    // A record never crosses a block, so the rest of a block can be padding.
    at += record.length || BLOCK - (at % BLOCK);
  }
  return files;
}

/** The Rock Ridge name is preferred, since the plain name may be cut to 8.3. */
function decodeName(record: Buffer): string {
  const nameEnd = 33 + record.readUInt8(32);
  for (let at = nameEnd + (nameEnd % 2); at + 4 < record.length; at += record.readUInt8(at + 2) || record.length) {
    const field = record.toString("latin1", at, at + record.readUInt8(at + 2));
    if (field.startsWith("NM")) return field.slice(5);
  }
  return record.toString("latin1", 33, nameEnd).replace(/\.?;1$/, "");
}

function wordSum(entry: Buffer): number {
  let sum = 0;
  for (let at = 0; at < CATALOGUE_ENTRY; at += 2) sum += entry.readUInt16LE(at);
  return sum & 0xffff;
}

/** Returns the block at which the boot catalogue tells this firmware to start. */
export function bootBlock(iso: Buffer, firmware: Firmware): number | undefined {
  const start = descriptor(iso, BOOT_RECORD_BLOCK, 0, "it is not bootable").readUInt32LE(71) * BLOCK;
  const catalogue = iso.subarray(start, start + BLOCK);
  if (catalogue.readUInt16LE(30) !== 0xaa55 || wordSum(catalogue) !== 0) throw new Error("its catalogue is damaged");
  let platform = catalogue[1];
  for (let at = CATALOGUE_ENTRY; at < catalogue.length; at += CATALOGUE_ENTRY) {
    if (catalogue[at] === SECTION.more || catalogue[at] === SECTION.last) platform = catalogue[at + 1];
    else if (catalogue[at] === BOOTABLE && platform === PLATFORM[firmware]) return catalogue.readUInt32LE(at + 8);
  }
  return undefined;
}

export const BOOT_INFO_OFFSET = 8;

/** Builds mkisofs's "boot info table", which isolinux needs in its own first sector to load the rest of itself. */
export function bootInfoTable(loader: Buffer, block: number): Buffer {
  const words = Buffer.concat([loader], Math.ceil(loader.length / 4) * 4);
  let sum = 0;
  for (let at = 64; at < words.length; at += 4) sum = (sum + words.readUInt32LE(at)) >>> 0;
  const table = Buffer.alloc(16);
  [PRIMARY_BLOCK, block, loader.length, sum].forEach((value, index) => table.writeUInt32LE(value, index * 4));
  return table;
}

const LAYOUT = { terminator: 18, catalogue: 19, littlePaths: 20, bigPaths: 21, root: 22, files: 23 };
const PATH_TABLE_BYTES = 10;

interface Extent {
  readonly block: number;
  readonly size: number;
}

/** Writes a CD image of a few files, without timestamps. `boot` names the first stage for each firmware. */
export function writeIso(files: Record<string, Buffer>, boot: Record<Firmware, string>): Buffer {
  let blocks = LAYOUT.files;
  const placed = Object.entries(files)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([name, content]) => {
      const block = blocks;
      blocks += Math.ceil(content.length / BLOCK);
      return { name, content, block, size: content.length };
    });
  const iso = Buffer.alloc(blocks * BLOCK);
  const from = (block: number): Buffer => iso.subarray(block * BLOCK);
  const root = { block: LAYOUT.root, size: BLOCK };
  const records = placed.map((file) => folderRecord(`${file.name.toUpperCase()};1`, file, 0));
  Buffer.concat([folderRecord("\0", root, 2), folderRecord("\x01", root, 2), ...records]).copy(from(LAYOUT.root));
  from(LAYOUT.littlePaths).set([1, 0, LAYOUT.root, 0, 0, 0, 1, 0]);
  from(LAYOUT.bigPaths).set([1, 0, 0, 0, 0, LAYOUT.root, 0, 1]);
  writePrimary(from(PRIMARY_BLOCK), blocks, root);
  from(BOOT_RECORD_BLOCK).write(`\0CD001\x01${EL_TORITO}`, "latin1");
  from(BOOT_RECORD_BLOCK).writeUInt32LE(LAYOUT.catalogue, 71);
  from(LAYOUT.terminator).write("\xffCD001\x01", "latin1");

  const catalogue = from(LAYOUT.catalogue);
  catalogue.writeUInt8(1, 0);
  catalogue.writeUInt16LE(0xaa55, 30);
  catalogue.writeUInt16LE(0x10000 - wordSum(catalogue), 28);
  catalogue.set([SECTION.last, PLATFORM.uefi, 1], 2 * CATALOGUE_ENTRY);
  for (const { name, content, block, size } of placed) {
    content.copy(from(block));
    if (name === boot.bios) {
      bootInfoTable(content, block).copy(from(block), BOOT_INFO_OFFSET);
      bootEntry(block, BLOCK).copy(catalogue, CATALOGUE_ENTRY);
    }
    if (name === boot.uefi) bootEntry(block, size).copy(catalogue, 3 * CATALOGUE_ENTRY);
  }
  return iso;
}

function bootEntry(block: number, bytesToLoad: number): Buffer {
  const entry = Buffer.alloc(CATALOGUE_ENTRY);
  entry.writeUInt8(BOOTABLE, 0);
  entry.writeUInt16LE(Math.ceil(bytesToLoad / 512), 6);
  entry.writeUInt32LE(block, 8);
  return entry;
}

/** ISO 9660 stores most numbers twice, in both byte orders. */
function writeBoth(target: Buffer, value: number, offset: number, bytes: number): void {
  target.writeUIntLE(value, offset, bytes);
  target.writeUIntBE(value, offset + bytes, bytes);
}

function folderRecord(name: string, { block, size }: Extent, flags: number): Buffer {
  const record = Buffer.alloc(33 + (name.length | 1));
  record.writeUInt8(record.length, 0);
  writeBoth(record, block, 2, 4);
  writeBoth(record, size, 10, 4);
  record.writeUInt8(flags, 25);
  writeBoth(record, 1, 28, 2); // volume number
  record.writeUInt8(name.length, 32);
  record.write(name, 33, "latin1");
  return record;
}

function writePrimary(primary: Buffer, blocks: number, root: Extent): void {
  primary.write(`\x01CD001\x01\0${"".padEnd(32)}${"IPXE".padEnd(32)}`, "latin1");
  writeBoth(primary, blocks, 80, 4);
  writeBoth(primary, 1, 120, 2); // volumes in the set
  writeBoth(primary, 1, 124, 2); // volume number
  writeBoth(primary, BLOCK, 128, 2);
  writeBoth(primary, PATH_TABLE_BYTES, 132, 4);
  primary.writeUInt32LE(LAYOUT.littlePaths, 140);
  primary.writeUInt32BE(LAYOUT.bigPaths, 148);
  folderRecord("\0", root, 2).copy(primary, ROOT_RECORD);
  primary.fill(" ", 190, 813); // publisher and the like
  primary.write(`${"0".repeat(16)}\0`.repeat(4), 813, "latin1"); // four dates, all "not specified"
  primary.writeUInt8(1, 881); // structure version
}
