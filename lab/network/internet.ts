/** The little of the Internet that a site needs. */
import { sha256 } from "../../model/hash";
import { installerUrls } from "../../model/release";
import { BOOT_HOST_IMAGE_URL, IPXE_ISO_URL } from "../../model/sources";
import type { Topology } from "../../model/topology";
import { IMAGE_KINDS } from "../../systems/boot-host/boot-files";
import { stockIso } from "../boot-host/iso";
import type { Installer } from "../installer";
import { publisherOf } from "../installer/publishing";
import { BUILDS, IMAGE_HOST, LAYER_HOSTS, REGISTRY_HOST, bootImage, imageUrl } from "../installer/release";
import { type Identity, issueServer } from "../pki";
import { qcow2Image } from "../proxmox";
import { type Answer, type Listener, NOT_FOUND, type WebRequest, portOf, webListener } from "./listeners";
import { NTP_PORT, timeListener } from "./time";

export const INTERNET_ADDRESS = "203.0.113.10";
export const PACKAGE_URL = "http://packages.example.net/debian/dists/stable/InRelease";

const ASSET_HOST = "release-assets.githubusercontent.com";
const RELEASE_PATH = /^\/([\w-]+\/[\w-]+)\/releases\/download\/(\d+\.\d+\.\d+-[0-9a-z.-]+)\/([^/]+)$/;
const SYSTEMS = ["linux", "darwin"].flatMap((platform) => ["x64", "arm64"].map((arch) => [platform, arch] as const));

const LAYER_PATH = /^\/v2\/.+\/blobs\//;
const LAYER: Answer = { status: 200, body: "a layer" };

/** A registry, whose root asks for a token. */
export function registry({ url }: WebRequest): Answer {
  if (!url.pathname.startsWith("/v2/")) return NOT_FOUND;
  if (LAYER_PATH.test(url.pathname)) return LAYER;
  return {
    status: 401,
    headers: {
      "docker-distribution-api-version": "registry/2.0",
      "www-authenticate": `Bearer realm="${url.origin}/token"`,
    },
    body: '{"errors":[{"code":"UNAUTHORIZED","message":"authentication required"}]}',
  };
}

export class Internet {
  /** What can be downloaded, by URL. Tests may add, replace and remove files. */
  readonly files = new Map<string, Buffer>();
  /** Every URL asked for. */
  readonly requests: string[] = [];
  /** A new pin publishes a new image, once. */
  private readonly pins = new Set<string>();
  private identity?: Identity;
  private origins: URL[] = [];

  constructor(
    private readonly installer: Installer,
    private readonly authority: Identity,
  ) {}

  async publish(sites: readonly Topology[]): Promise<void> {
    const offer = (url: string, content: () => Buffer): unknown =>
      this.files.has(new URL(url).href) || this.files.set(new URL(url).href, content());
    offer(PACKAGE_URL, () => Buffer.from("Suite: stable\n"));
    // A cluster may be upgraded to a release that no site file names.
    for (const build of BUILDS)
      for (const kind of IMAGE_KINDS) offer(imageUrl(build, kind), () => bootImage(build, kind));
    for (const { site } of sites) {
      const { imageUrl: image = BOOT_HOST_IMAGE_URL, imageSha512 } = site.bootHost;
      if (imageSha512 && !this.pins.has(`${image} ${imageSha512}`)) this.files.delete(new URL(image).href);
      this.pins.add(`${image} ${imageSha512}`);
      offer(image, () => qcow2Image(3 * 2 ** 30, imageSha512));
      offer(site.bootIso?.url ?? IPXE_ISO_URL, stockIso);
    }
    const fixed = ["github.com", ASSET_HOST, IMAGE_HOST, REGISTRY_HOST, ...LAYER_HOSTS].map(
      (host) => `https://${host}`,
    );
    this.origins = [...fixed, ...this.files.keys()].map((url) => new URL(url));
    this.identity = await issueServer([...new Set(this.origins.map((url) => url.hostname))], this.authority);
  }

  knows(host: string): boolean {
    return host === INTERNET_ADDRESS || this.origins.some(({ hostname }) => hostname === host);
  }

  listener(host: string, port: number): Listener | undefined {
    if (host === INTERNET_ADDRESS && port === NTP_PORT) return timeListener();
    const origin = this.origins.find((url) => [url.hostname, INTERNET_ADDRESS].includes(host) && portOf(url) === port);
    return (
      origin && webListener((request) => this.answer(request), origin.protocol === "https:" ? this.identity : undefined)
    );
  }

  /** Downloads a file as a host with its own way out does. */
  download(url: string): Buffer | undefined {
    this.requests.push(url);
    return URL.canParse(url) ? this.files.get(new URL(url).href) : undefined;
  }

  private answer(request: WebRequest): Answer {
    const { hostname, pathname, href } = request.url;
    const file = this.download(href);
    if (file) return { status: 200, headers: { "accept-ranges": "bytes" }, body: file };
    if (hostname === REGISTRY_HOST) {
      const location = `https://${LAYER_HOSTS[0]}${pathname}`;
      return LAYER_PATH.test(pathname) ? { status: 302, headers: { location } } : registry(request);
    }
    if (LAYER_HOSTS.includes(hostname)) return LAYER_PATH.test(pathname) ? LAYER : NOT_FOUND;
    const [, publisher, release = "", name = ""] = RELEASE_PATH.exec(pathname) ?? [];
    const asset = release && publisher === publisherOf(release) ? this.releaseAsset(release, name) : undefined;
    if (!asset) return NOT_FOUND;
    if (hostname === ASSET_HOST) return { status: 200, body: asset };
    return hostname === "github.com"
      ? { status: 302, headers: { location: `https://${ASSET_HOST}${pathname}` } }
      : NOT_FOUND;
  }

  private releaseAsset(release: string, name: string): Buffer | undefined {
    const names = SYSTEMS.map(([platform, arch]) => installerUrls(release, platform, arch).name);
    if (names.includes(name)) return this.installer.archive(release);
    if (name !== "sha256sum.txt") return undefined;
    const digest = sha256(this.installer.archive(release));
    return Buffer.from(names.map((file) => `${digest}  ${file}\n`).join(""));
  }
}
