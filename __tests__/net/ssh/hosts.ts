import { once } from "node:events";
import { createServer, type AddressInfo, type Socket } from "node:net";
import { BootHost, type CloudImageOptions, type ExistingServerOptions } from "../../../lab/boot-host";
import { generateKeyPair, type SshTarget } from "../../../net/ssh";

export const key = generateKeyPair();
export const ROOT = "/var/www/okd";
const account = { user: "okd", authorizedKeys: [key.publicKey] };
const closers: (() => void)[] = [];

afterEach(() => closers.splice(0).forEach((close) => close()));

export async function listen(accept: (socket: Socket) => void): Promise<SshTarget> {
  const server = createServer((socket) => {
    closers.push(() => socket.destroy());
    accept(socket.on("error", () => undefined));
  });
  closers.push(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { host: "127.0.0.1", port: (server.address() as AddressInfo).port, user: "okd", privateKey: key.privateKey };
}

async function serve(host: BootHost) {
  return { host, target: await listen((socket) => host.acceptSsh(socket)) };
}

export function cloudImage(options: Partial<CloudImageOptions> = {}) {
  return serve(new BootHost({ kind: "cloud-image", ...account, fetchPackages: () => true, ...options }));
}

export function existingServer(options: Partial<ExistingServerOptions> = {}) {
  return serve(new BootHost({ kind: "existing", ...account, root: ROOT, urlPath: "/okd", port: 8080, ...options }));
}
