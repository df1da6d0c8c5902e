/**
 * bpg/proxmox has no setting for an authority. It is a Go program, so on Linux it trusts the system's certificates and
 * those that SSL_CERT_FILE and SSL_CERT_DIR name.
 */
import { mkdirSync, readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SiteError } from "../../../../model/errors";
import { locate } from "../../../../model/locate";
import { shellWord } from "../../../../model/shell";
import { resolveEndpoint } from "../../../../net/credentials";
import { Untrusted, open } from "../../../../net/http";
import { readNamedFile } from "../../../../project/local-files";

const SYSTEM_FOLDERS = "/etc/ssl/certs:/etc/pki/tls/certs";
const SYSTEM_BUNDLES = ["/etc/ssl/ca-bundle.pem", "/etc/pki/tls/cacert.pem", "/etc/ssl/cert.pem"];
const HANDSHAKE_MS = 5000;

/** Copies the authorities into `folder`, and returns the variable that makes bpg/proxmox trust them too. */
export function shareAuthorities(caFiles: readonly string[], projectDir: string, folder: string): NodeJS.ProcessEnv {
  if (caFiles.length === 0) return {};
  mkdirSync(folder, { recursive: true });
  // Go does not read a file as Windows saves it, so the copy is plain text.
  const texts = caFiles.map((file) => readNamedFile("proxmox.caFile", file, projectDir));
  writeFileSync(join(folder, "proxmox.pem"), texts.join("\n"));
  return { SSL_CERT_DIR: `${folder}:${process.env.SSL_CERT_DIR || SYSTEM_FOLDERS}` };
}

/** Go passes over whatever it cannot read. */
function orNothing(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}

function readGoAuthorities(): string[] {
  const { SSL_CERT_FILE, SSL_CERT_DIR } = process.env;
  const listed = (SSL_CERT_DIR || SYSTEM_FOLDERS)
    .split(":")
    .flatMap((folder) => orNothing(() => readdirSync(folder).map((name) => join(folder, name))));
  const files = [...(SSL_CERT_FILE ? [SSL_CERT_FILE] : SYSTEM_BUNDLES), ...listed];
  return [...new Set(files.flatMap((file) => orNothing(() => [readFileSync(file, "utf8")])))];
}

/** Throws if Proxmox's certificate passes with `caFile`, but would not with what bpg/proxmox trusts. */
export async function requireBpgTrust(
  { endpoint, caFile }: { readonly endpoint?: string | null; readonly caFile: string },
  projectDir: string,
): Promise<void> {
  // On macOS Go asks the keychain, which cannot be read here.
  if (process.platform !== "linux" || /^(true|1)$/i.test(process.env.PROXMOX_VE_INSECURE ?? "")) return;
  const url = resolveEndpoint(endpoint, "PROXMOX_VE_ENDPOINT", "proxmox.endpoint");
  const isRefused = (ca: string | string[]): Promise<boolean> =>
    open(url, { trust: { ca } }, HANDSHAKE_MS).then(
      (socket) => !socket.destroy(),
      (error: unknown) => error instanceof Untrusted,
    );
  const own = readNamedFile("proxmox.caFile", caFile, projectDir);
  // A Proxmox that is silent, or that the file does not vouch for, is reported by whatever calls it first.
  if (!(await isRefused(readGoAuthorities())) || (await isRefused(own))) return;
  throw new SiteError(
    `bpg/proxmox would not trust ${url.origin}, because it cannot read proxmox.caFile.`,
    `Deploy with \`okd-site up\`, which passes the file on, or run this first:\n  export SSL_CERT_FILE=${shellWord(locate(caFile, projectDir))}`,
  );
}
