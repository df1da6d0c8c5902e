import type { Socket } from "node:net";
import { posix } from "node:path";
import { keyFingerprint, generateKeyPair } from "../../net/ssh";
import { coreutils } from "./coreutils";
import { Debian, type FetchPackages } from "./debian";
import { Filesystem } from "./filesystem";
import type { HttpAnswer } from "./nginx";
import { serveSftp } from "./sftp";
import { runLine } from "./shell";
import { createSshd, type SshdOptions } from "./sshd";

export { startAgent, type Agent } from "./agent";
export type { HttpAnswer } from "./nginx";

interface Account {
  readonly user: string;
  readonly authorizedKeys: readonly string[];
  /** The server's private key. @default - a fresh one */
  readonly hostKey?: string;
}

/** A Debian cloud image after its first boot: passwordless sudo, and no web server yet. */
export interface CloudImageOptions extends Account {
  readonly kind: "cloud-image";
  readonly fetchPackages: FetchPackages;
  /** What cloud-init was told at the first boot. */
  readonly instanceId?: string;
}

/** Someone's web server, which serves `root` at `urlPath`. The user owns `root` and has no sudo. */
export interface ExistingServerOptions extends Account {
  readonly kind: "existing";
  readonly root: string;
  readonly urlPath: string;
  readonly port: number;
  /** The account may run no command. @default false */
  readonly sftpOnly?: boolean;
  /** Whether SFTP offers OpenSSH's overwriting rename. @default true */
  readonly posixRename?: boolean;
}

export type BootHostOptions = CloudImageOptions | ExistingServerOptions;

/** The disk as root sees it, by absolute path. */
export interface Files {
  /** Every file below a folder, sorted. */
  list(folder: string): string[];
  read(path: string): Buffer | undefined;
  /** New files and folders belong to the SSH user where that user could have made them. */
  write(path: string, content: Buffer | string): void;
  delete(path: string): void;
  stat(path: string): { owner: string; mode: number } | undefined;
}

const SFTP_WRITES = { WRITE: "sftp write", MKDIR: "sftp mkdir", EXTENDED: "sftp rename", REMOVE: "sftp remove" };
const SFTP_ONLY = { code: 1, stdout: "This service allows sftp connections only.\n" };

/** A server in memory that speaks real SSH and SFTP, and serves its files as its nginx configuration says. */
export class BootHost {
  readonly files: Files;
  /** Every command line received, in order. */
  readonly commandLog: string[] = [];
  /** Hears of each command, and of each SFTP request that changes a file, before the answer leaves. */
  onRequest?: (request: string) => void;
  private readonly sockets = new Set<Socket>();
  private readonly debian: Debian;
  private readonly sshd: Omit<SshdOptions, "hostKey">;
  private hostKey: string;
  private instanceId?: string;

  constructor(options: BootHostOptions) {
    const { user, hostKey = generateKeyPair().privateKey } = options;
    const existing = options.kind === "existing" ? options : undefined;
    const disk = new Filesystem();
    const keysFile = `/home/${user}/.ssh/authorized_keys`;
    disk.makeFolders(`/home/${user}`).owner = user;
    disk.as(user).put(keysFile, options.authorizedKeys.join("\n"));

    this.debian = new Debian(disk, options.kind === "cloud-image" ? options.fetchPackages : () => false);
    if (existing) this.hostSite(disk, existing);
    const commands = new Map(Object.entries({ ...coreutils, ...(existing ? {} : this.debian.commands()) }));
    this.hostKey = hostKey;
    this.instanceId = options.kind === "cloud-image" ? options.instanceId : undefined;
    this.files = filesOf(disk, user);
    this.sshd = {
      user,
      authorizedKeys: () => [keysFile, `${keysFile}2`].flatMap((path) => this.readLines(path)),
      sftp: (channel) => {
        for (const [event, name] of Object.entries(SFTP_WRITES)) channel.on(event, () => this.onRequest?.(name));
        serveSftp(channel, disk.as(user), existing?.posixRename ?? true);
      },
      exec: (line, stdin) => {
        this.commandLog.push(line);
        this.onRequest?.(line);
        return existing?.sftpOnly ? SFTP_ONLY : runLine(line, commands, disk.as(user), stdin);
      },
    };
  }

  get hostKeyFingerprint(): string {
    return keyFingerprint(this.hostKey);
  }

  /** A later boot. cloud-init takes another instance id for another machine, which gets host keys of its own. */
  boot(instanceId: string): void {
    const settings = this.files.list("/etc/cloud/cloud.cfg.d").filter((path) => path.endsWith(".cfg"));
    const keepsKeys = settings.some((path) => this.readLines(path).includes("ssh_deletekeys: false"));
    if (instanceId !== this.instanceId && !keepsKeys) this.hostKey = generateKeyPair().privateKey;
    this.instanceId = instanceId;
  }

  acceptSsh(socket: Socket): void {
    this.sockets.add(socket.once("close", () => this.sockets.delete(socket)));
    createSshd({ ...this.sshd, hostKey: this.hostKey }).injectSocket(socket.setNoDelay());
  }

  dropConnections(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  /** Undefined when nothing listens on the port. */
  http(from: string, port: number, method: string, path: string): HttpAnswer | undefined {
    return this.debian.nginx.request(from, port, method, path);
  }

  tftp(file: string): Buffer | undefined {
    return this.debian.tftp(file);
  }

  private readLines(path: string): string[] {
    return this.files.read(path)?.toString().split("\n") ?? [];
  }

  private hostSite(disk: Filesystem, { user, root, urlPath, port }: ExistingServerOptions): void {
    const location = `location ${posix.join("/", urlPath, "/")} { alias ${posix.join(root, "/")}; }`;
    this.debian.install("nginx");
    disk.makeFolders(root).owner = user;
    disk.write("/etc/nginx/sites-enabled/default", `server { listen ${port}; ${location} }\n`);
    this.debian.nginx.load();
  }
}

function filesOf(disk: Filesystem, user: string): Files {
  const ownerAt = (path: string): string => disk.find(path)?.owner ?? ownerAt(posix.dirname(path));
  return {
    list: (folder) => disk.walk(folder),
    read: (path) => disk.find(path) && Buffer.from(disk.read(path)),
    write: (path, content) => void (ownerAt(path) === user ? disk.as(user) : disk).put(path, content),
    delete: (path) => disk.unlink(path),
    stat: (path) => {
      const inode = disk.find(path);
      return inode && { owner: inode.owner, mode: inode.mode };
    },
  };
}
