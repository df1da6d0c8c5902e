/** These rules check the proxy and the mirrors of install-config.yaml. */
import { quoted } from "../site/secrets";
import { networksOverlap, parseAddress, parseNetwork } from "./addresses";
import { type Fault, refused } from "./faults";
import type { InstallConfig } from "./fields";
import { listNetworks } from "./networks";

const PROXY_SCHEMES = { httpProxy: ["http"], httpsProxy: ["http", "https"] };

const isLabel = (label: string): boolean => /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/.test(label);
const isDomain = (name: string): boolean => name.length <= 253 && name.split(".").every(isLabel);

export function* validateProxy({ proxy, networking = {} }: InstallConfig): Generator<Fault> {
  if (!proxy) return;
  if (!proxy.httpProxy && !proxy.httpsProxy) yield refused("proxy", "names no proxy.", "Use the site's own proxy key.");
  const inner = [
    ...listNetworks(networking).flatMap(({ kind, network }) => (kind === "machineNetwork" ? [] : [network])),
    parseNetwork(networking.ovnKubernetesConfig?.ipv4?.internalJoinSubnet ?? ""),
  ];
  for (const key of ["httpProxy", "httpsProxy"] as const) {
    const url = proxy[key];
    if (!url) continue;
    const starts = PROXY_SCHEMES[key].map((scheme) => `${scheme}://`);
    if (!starts.some((start) => url.toLowerCase().startsWith(start)) || /[\s\\]/.test(url) || !URL.canParse(url)) {
      yield refused(`proxy.${key}`, `${quoted(url)} is not a usable URL.`, `Write ${starts.join(" or ")}HOST[:PORT].`);
      continue;
    }
    const host = new URL(url).hostname.replace(/^\[|\]$/g, "");
    const address = parseAddress(host);
    const inside = address && inner.find((network) => network && networksOverlap(network, address));
    if (inside)
      yield refused(
        `proxy.${key}`,
        `${host} lies inside the cluster's own ${inside.cidr}, so pods cannot reach it.`,
        "Move that network, or use another proxy.",
      );
  }
  const isEntry = (entry: string): boolean =>
    isDomain(entry.replace(/^\.|\.$/g, "")) || Boolean(parseNetwork(entry) ?? parseAddress(entry));
  const odd =
    proxy.noProxy && proxy.noProxy !== "*" ? proxy.noProxy.split(",").find((entry) => !isEntry(entry)) : undefined;
  if (odd !== undefined)
    yield refused(
      "proxy.noProxy",
      `${quoted(odd)} is not an address, a network or a domain in lower case.`,
      "Separate entries with a comma alone. Write .example.com for a whole domain; ports, schemes and *.example.com are not accepted.",
    );
}

/** The installer takes a registry alone, or a repository's full name as containers/image would write it. */
function isRepository(name: string): boolean {
  const [registry = "", ...path] = name.split("/");
  if (name.length > 255) return false;
  if (path.length === 0) return isDomain(registry.replace(/:\w[\w.-]*$/, ""));
  const isRegistry =
    (/[.:]/.test(registry) || registry === "localhost") && isDomain(registry.replace(/:\d+$/, "").toLowerCase());
  const isShortened = registry === "index.docker.io" || (registry === "docker.io" && path.length === 1);
  return isRegistry && !isShortened && path.every((part) => /^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$/.test(part));
}

function validateRepository(path: string, name = ""): Fault[] {
  if (isRepository(name)) return [];
  const fix = name.startsWith("docker.io/")
    ? "Write docker.io alone, or docker.io/OWNER/NAME without a tag. Official images have the owner library."
    : "Write HOST[:PORT]/PATH in lower case, with a dot or a port in the host, and without a scheme, wildcard, tag or digest.";
  return [refused(path, `${quoted(name)} is not an image repository.`, fix)];
}

export function* validateMirrors(config: InstallConfig): Generator<Fault> {
  const { imageContentSources = [], imageDigestSources = [] } = config;
  if (imageContentSources.length > 0 && imageDigestSources.length > 0)
    yield refused("imageContentSources", "cannot be combined with imageDigestSources.", "Move its entries there.");
  for (const [key, entries] of Object.entries({ imageContentSources, imageDigestSources })) {
    for (const [index, { source, mirrors = [] }] of entries.entries()) {
      yield* validateRepository(`${key}.${index}.source`, source);
      yield* mirrors.flatMap((mirror, place) => validateRepository(`${key}.${index}.mirrors.${place}`, mirror));
    }
  }
  for (const [index, { sourcePolicy, mirrors = [] }] of imageDigestSources.entries()) {
    if (sourcePolicy && mirrors.length === 0)
      yield refused(
        `imageDigestSources.${index}.sourcePolicy`,
        "is set without a mirror.",
        "List a mirror, or remove it.",
      );
  }
}
