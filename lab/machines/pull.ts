/** The pull of a release's images, as containers/image makes it: each mirror of the closest source, then the source. */
import type { Payload } from "../cluster/payload";
import { contentRepositoryOf } from "../installer/release";
import type { Link } from "./link";
import { Stall } from "./stall";

type Entries = Payload["installConfig"]["imageDigestSources"];
type Route = NonNullable<Parameters<Link["request"]>[2]>;

export function pullImages(
  { release, releaseImage, installConfig }: Payload,
  link: Link,
  trusts: Route["trusts"],
): void {
  const { proxy, imageDigestSources, imageContentSources } = installConfig;
  for (const repository of [releaseImage.replace(/@.*/, ""), contentRepositoryOf(release)]) {
    const places = [...mirrorsFor(repository, [...imageDigestSources, ...imageContentSources]), repository];
    const failures: string[] = [];
    for (const place of places) {
      const failure = tryPull(place, link, { proxy, trusts });
      if (failure === undefined) break;
      failures.push(failure);
    }
    if (failures.length === places.length) throw new Stall(`cannot pull from ${repository}: ${failures.join("; ")}`);
  }
}

function mirrorsFor(repository: string, entries: Entries): string[] {
  const parts = repository.split("/");
  const labels = parts[0]?.split(".") ?? [];
  const scopes = [
    ...parts.map((_, index) => parts.slice(0, parts.length - index).join("/")),
    ...labels.slice(1).map((_, index) => `*.${labels.slice(index + 1).join(".")}`),
  ];
  const closest = scopes.find((scope) => entries.some(({ source }) => source === scope));
  return entries.filter(({ source }) => source === closest).flatMap(({ mirrors }) => mirrors);
}

/** Why a layer cannot be fetched from a repository, if it cannot. */
function tryPull(repository: string, link: Link, route: Route): string | undefined {
  const [registry, ...path] = repository.split("/");
  const url = `https://${registry}/v2/${path.join("/")}/blobs/layer`;
  try {
    const first = link.request("GET", url, route);
    const location = first.headers?.location?.toString();
    const { status } = location ? link.request("GET", location, route) : first;
    return status === 200 ? undefined : `${location ?? url}: HTTP ${status}`;
  } catch (error) {
    if (error instanceof Stall) return error.message;
    throw error;
  }
}
