import fc from "fast-check";
import { embeddedScript, stockIso } from "../../../lab/boot-host/iso";
import { SiteError } from "../../../model/errors";
import { bootIso } from "../../../systems/boot-host/iso";
import { readFatFile, writeFat } from "../../../systems/boot-host/iso/fat";
import { writeIso } from "../../../systems/boot-host/iso/iso9660";

const SCRIPT = "#!ipxe\nchain http://10.0.0.5/boot.ipxe\n";
const scriptsOf = (iso: Buffer) => [embeddedScript(iso, "bios"), embeddedScript(iso, "uefi")];
const overwritten = (iso: Buffer, text: string, replacement: string) =>
  Buffer.from(iso.toString("latin1").replace(text, replacement), "latin1");

test.each(["upstream", "debian"] as const)(
  "a script of any length runs on both firmwares, from the %s layout",
  (layout) => {
    expect(scriptsOf(stockIso(layout))).toEqual([undefined, undefined]);
    for (const length of [0, 2048, 8192, 8193, 100_000]) {
      const script = SCRIPT.padEnd(length, "#");
      expect(scriptsOf(bootIso(stockIso(layout), script))).toEqual([script, script]);
    }
  },
);

test("the image depends on the programs and the script alone", () => {
  const iso = bootIso(stockIso(), SCRIPT);
  expect(bootIso(bootIso(stockIso(), "#!ipxe\nshell\n"), SCRIPT).equals(iso)).toBe(true);
});

test("the lab's firmware notices a broken boot chain", () => {
  const iso = bootIso(stockIso(), SCRIPT);
  expect(scriptsOf(overwritten(iso, "ISOLINUX ", "ISOLINUX!"))).toEqual([undefined, SCRIPT]);
  expect(scriptsOf(overwritten(iso, "KERNEL ipxe", "KERNEL gpxe"))).toEqual([undefined, SCRIPT]);
  expect(scriptsOf(overwritten(iso, "AUTOE~2", "AUTOE~3"))).toEqual([SCRIPT, undefined]);
  expect(scriptsOf(Buffer.alloc(0))).toEqual([undefined, undefined]);
});

test.each([
  ["it is not an ISO 9660 image", Buffer.from("<html>Blocked</html>")],
  ["it is cut short", stockIso().subarray(0, 60_000)],
  ["it has no isolinux.cfg", writeIso({ "readme.txt": Buffer.from("hello") }, { bios: "", uefi: "" })],
  ["it has no EFI/BOOT/BOOTX64.EFI", overwritten(stockIso(), "BOOTX64 ", "BOOTAA64")],
  ["the program on it is not iPXE", overwritten(stockIso(), "MZ iPXE", "MZ GRUB")],
])("another file is refused: %s", (cause, base) => {
  expect(() => bootIso(base, SCRIPT)).toThrow(`not iPXE's stock ipxe.iso: ${cause}.`);
});

test("a script without iPXE's first line is refused", () => {
  expect(() => bootIso(stockIso(), "dhcp\n")).toThrow("#!ipxe");
});

test("damage to the image's structures is survived or explained", () => {
  const place = fc.tuple(fc.constantFrom(16, 17, 19, 22, 23), fc.nat(600)).map(([block, at]) => block * 2048 + at);
  const outcome = fc.property(fc.array(fc.tuple(place, fc.nat(255)), { minLength: 10 }), (changes) => {
    const base = stockIso();
    for (const [at, byte] of changes) base[at] = byte;
    try {
      return embeddedScript(bootIso(base, SCRIPT), "uefi") === SCRIPT;
    } catch (error) {
      return error instanceof SiteError;
    }
  });
  fc.assert(outcome, { seed: 1, numRuns: 200 });
});

test("FAT keeps long names, empty files and folders", () => {
  const image = writeFat({ a: { "a-name-of-more-than-26-letters.text": Buffer.from("x") }, empty: Buffer.alloc(0) });
  expect(readFatFile(image, "A/A-name-of-more-than-26-letters.text")?.toString()).toBe("x");
  expect(readFatFile(image, "empty")).toHaveLength(0);
  expect(readFatFile(image, "a/none")).toBeUndefined();
});
