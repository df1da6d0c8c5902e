import { errorMessage, SiteError } from "../../../model/errors";
import { readFatFile, writeFat } from "./fat";
import { BLOCK, bootBlock, readIsoFiles, writeIso } from "./iso9660";
import { defaultEntry } from "./isolinux";

/** iPXE's EFI build looks for this name on the volume that it was started from. */
const SCRIPT = "autoexec.ipxe";

const ISOLINUX_CONFIG = `DEFAULT ipxe
LABEL ipxe
 KERNEL ipxe.lkrn
 APPEND initrd=${SCRIPT}
`;

/**
 * Builds a CD image that runs an iPXE script on x86-64, under BIOS and UEFI alike, from the programs in iPXE's stock
 * ipxe.iso. Under UEFI, an iPXE from before 2021 ignores the script. The same input gives the same bytes.
 */
export function bootIso(base: Buffer, script: string): Buffer {
  if (!/^#!ipxe\s/.test(script)) {
    throw new SiteError("iPXE would not recognise the boot ISO's script.", "Start it with the line #!ipxe.");
  }
  const { bios, efi } = findPrograms(base);
  const content = Buffer.from(script);
  return writeIso(
    {
      ...bios,
      "isolinux.cfg": Buffer.from(ISOLINUX_CONFIG),
      [SCRIPT]: content,
      "esp.img": writeFat({ EFI: { BOOT: { "BOOTX64.EFI": efi } }, [SCRIPT]: content }),
    },
    { bios: "isolinux.bin", uefi: "esp.img" },
  );
}

function findPrograms(base: Buffer): { bios: Record<string, Buffer>; efi: Buffer } {
  const need = <T>(found: T | undefined, what: string): T => {
    if (found === undefined) throw new Error(`it has no ${what}`);
    return found;
  };
  try {
    const files = readIsoFiles(base);
    const file = (name: string): Buffer => need(files.get(name), name);
    const kernel = file(need(defaultEntry(file("isolinux.cfg").toString()).kernel, "program to start under BIOS"));
    const esp = base.subarray(need(bootBlock(base, "uefi"), "UEFI boot entry") * BLOCK);
    const efi = need(readFatFile(esp, "EFI/BOOT/BOOTX64.EFI"), "EFI/BOOT/BOOTX64.EFI");
    if (!efi.includes("iPXE")) throw new Error("the program on it is not iPXE");
    return {
      bios: { "isolinux.bin": file("isolinux.bin"), "ldlinux.c32": file("ldlinux.c32"), "ipxe.lkrn": kernel },
      efi,
    };
  } catch (error) {
    const outOfBounds = (error as Error).name === "RangeError";
    throw new SiteError(
      `The base image is not iPXE's stock ipxe.iso: ${outOfBounds ? "it is damaged" : errorMessage(error)}.`,
      "Use the unchanged ipxe.iso of an iPXE release, or of Debian's ipxe package. If it was downloaded, " +
        "check that no proxy replaced or truncated it.",
    );
  }
}
