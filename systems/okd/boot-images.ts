import { valueAt } from "../../model/json";
import { IMAGE_KINDS } from "../boot-host/boot-files";

/** By kind. */
export type BootImages = Record<string, { url: string; sha256: string }>;

/** The images for network boot in CoreOS stream metadata. Undefined unless it lists all of them. */
export function findBootImages(stream: unknown): BootImages | undefined {
  const images: BootImages = {};
  for (const kind of IMAGE_KINDS) {
    const image = valueAt(stream, `architectures.x86_64.artifacts.metal.formats.pxe.${kind}`);
    const [url, sha256] = [valueAt(image, "location"), valueAt(image, "sha256")];
    if (typeof url !== "string" || typeof sha256 !== "string") return undefined;
    images[kind] = { url, sha256 };
  }
  return images;
}
