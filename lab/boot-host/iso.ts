import { readFatFile, writeFat } from "../../systems/boot-host/iso/fat";
import {
  BLOCK,
  BOOT_INFO_OFFSET,
  bootBlock,
  bootInfoTable,
  readIsoFiles,
  writeIso,
  type Firmware,
} from "../../systems/boot-host/iso/iso9660";
import { defaultEntry } from "../../systems/boot-host/iso/isolinux";

const LAYOUTS = {
  upstream: { kernel: "ipxe.lkrn", esp: "esp.img" },
  debian: { kernel: "ipxe.krn", esp: "efi.img" },
};
const LINUX_MAGIC = { text: "HdrS", offset: 0x202 };

/** A tiny image with the structure of iPXE's stock ipxe.iso, and markers in place of the programs. */
export function stockIso(layout: keyof typeof LAYOUTS = "upstream"): Buffer {
  const { kernel, esp } = LAYOUTS[layout];
  const program = (text: string, offset = 0): Buffer => Buffer.from(`${" ".repeat(offset)}${text}`.padEnd(10_000));
  return writeIso(
    {
      "isolinux.bin": program("ISOLINUX", 64),
      "ldlinux.c32": program("\x7fELF"),
      "isolinux.cfg": Buffer.from(
        `SAY iPXE boot image\nTIMEOUT 30\nDEFAULT ipxe.lkrn\nLABEL ipxe.lkrn\n KERNEL ${kernel}\n`,
      ),
      [kernel]: program(`${LINUX_MAGIC.text} iPXE`, LINUX_MAGIC.offset),
      [esp]: writeFat({ EFI: { BOOT: { "BOOTX64.EFI": program("MZ iPXE autoexec.ipxe") } } }),
    },
    { bios: "isolinux.bin", uefi: esp },
  );
}

/** The script that iPXE runs when this firmware starts from the CD. Undefined if the boot would not get that far. */
export function embeddedScript(iso: Buffer, firmware: Firmware): string | undefined {
  try {
    const block = bootBlock(iso, firmware);
    if (block === undefined) return undefined;
    const script = (firmware === "bios" ? throughIsolinux : throughEfi)(iso, block)?.toString();
    return script?.startsWith("#!ipxe") ? script : undefined;
  } catch {
    // Firmware passes over a disc that it cannot read.
    return undefined;
  }
}

function throughIsolinux(iso: Buffer, block: number): Buffer | undefined {
  const start = iso.subarray(block * BLOCK);
  const loader = start.subarray(0, start.readUInt32LE(BOOT_INFO_OFFSET + 8));
  const intact = loader.includes("ISOLINUX") && loader.indexOf(bootInfoTable(loader, block)) === BOOT_INFO_OFFSET;
  const files = readIsoFiles(iso);
  const { kernel = "", initrd = "" } = defaultEntry(files.get("isolinux.cfg")?.toString() ?? "");
  const startable = files.get(kernel)?.indexOf(LINUX_MAGIC.text) === LINUX_MAGIC.offset;
  return intact && files.has("ldlinux.c32") && startable ? files.get(initrd) : undefined;
}

function throughEfi(iso: Buffer, block: number): Buffer | undefined {
  const esp = iso.subarray(block * BLOCK);
  const program = readFatFile(esp, "EFI/BOOT/BOOTX64.EFI");
  // Builds from before 2021 do not know the script's name.
  const looks = program?.includes("autoexec.ipxe") || program?.includes("autoexec.ipxe", 0, "utf16le");
  if (program?.indexOf("MZ") !== 0 || !looks) return undefined;
  return readFatFile(esp, "EFI/BOOT/autoexec.ipxe") ?? readFatFile(esp, "autoexec.ipxe");
}
