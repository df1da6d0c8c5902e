/** Where OKD really published each release, from the tags of its two repositories. The product has to find out. */
import { isAtLeast } from "../../model/release";

/** The GitHub repository that has the release's installer. Undefined for a tag that was never published. */
export function publisherOf(release: string): string | undefined {
  const [okd, scos] = ["okd-project/okd", "okd-project/okd-scos"];
  if (/^4\.\d+\.0-0\.okd-\d{4}-/.test(release)) return isAtLeast(release, 4, 16) ? undefined : okd;
  if (/^4\.1[2-7]\.0-0\.okd-scos-\d{4}-/.test(release)) return scos;
  const [, line, preview, number] = /^(\d+\.\d+)\.0-okd-scos\.(ec\.)?(\d+)$/.exec(release) ?? [];
  const build = Number(number);
  if (!line || !isAtLeast(release, 4, 16)) return undefined;
  if (!isAtLeast(release, 5, 0) && isAtLeast(release, 4, 23)) return undefined;
  if (preview) return isAtLeast(release, 4, 20) || (line === "4.19" && build >= 9) ? okd : scos;
  if (line === "4.16") return build === 1 ? okd : scos;
  if (line === "4.17") return build === 0 ? okd : scos;
  if ((line === "4.18" || line === "4.22") && build > 10) return undefined;
  return line === "4.18" && build < 9 ? scos : okd;
}
