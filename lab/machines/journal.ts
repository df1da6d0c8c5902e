/** A node's journal of its current boot. Its stalls appear in the words of the programs that would log them. */
import { MINUTE_MS } from "../../model/time";
import { type Command, getopt } from "../boot-host/shell";
import type { Clock } from "../clock";
import type { Defect } from "../cluster/installation";

/** What the journal needs to know of its machine when it is read. */
export interface Writer {
  readonly hostname: string;
  readonly isBootstrap: boolean;
  readonly isBootstrapComplete: boolean;
  readonly defects: ReadonlySet<Defect>;
  /** The HOST:PORT of each proxy. */
  readonly proxies: readonly string[];
  readonly clockOffsetMs: number;
}

/** A stall, or a time without one. It lasts until the next one begins. */
interface Period {
  readonly fromMs: number;
  readonly stall?: string;
}

const BOOTKUBE = "bootkube.sh[2817]";
const KUBELET = "kubenswrapper[2544]";
/** journald drops the oldest entries of a long boot. */
const KEPT_MINUTES = 600;

function renderDialError(failure: string, { proxies }: Writer): string {
  const [, address = "", reason = ""] = /^(\S+:\d+): (.*)/.exec(failure) ?? [];
  if (failure.includes("x509")) return `tls: failed to verify certificate: ${failure.replace(/^\S+ /, "")}`;
  if (failure.includes("HTTP ")) return `received unexpected HTTP status: ${failure.slice(-3)}`;
  if (!address) return `dial tcp: ${failure}`;
  const cause = /refused|unreachable/.test(reason) ? `connect: ${reason}` : "i/o timeout";
  return `${proxies.includes(address) ? "proxyconnect tcp: " : ""}dial tcp ${address}: ${cause}`;
}

function renderStall(stall: string, writer: Writer, attempt: number, now: Date): string[] {
  const puller = writer.isBootstrap ? "release-image-download.sh[1800]" : "podman[1800]";
  const [, repository = "", failures = ""] = /^cannot pull (?:from )?(\S+): (.*)/.exec(stall) ?? [];
  const source = `${puller}: Error: initializing source docker://${repository}`;
  if (failures === "manifest unknown") return [`${source}: reading manifest: manifest unknown`];
  if (repository) {
    const ping = `pinging container registry ${repository.split("/")[0]}`;
    return failures.split("; ").map((failure) => `${source}: ${ping}: ${renderDialError(failure, writer)}`);
  }
  if (stall.includes("illegal base64"))
    return [`${puller}: Error: getting username and password: illegal base64 data at input byte 0`];
  if (stall.startsWith("node-image-pull"))
    return [
      "node-image-pull.sh[1650]: Expected single docker ref, found: ostree/container/image/a ostree/container/image/b",
    ];
  if (stall.startsWith("bootkube loops")) {
    return [
      `${BOOTKUBE}: Error: ${stall.includes("placeholder") ? "reading manifest: manifest unknown" : "unknown flag: --operand-kubernetes-version"}`,
      `systemd[1]: bootkube.service: Scheduled restart job, restart counter is at ${attempt}.`,
    ];
  }
  if (stall.startsWith("x509")) {
    const failure = stall.replace("current time", `current time ${now.toISOString()}`);
    return [`${writer.isBootstrap ? BOOTKUBE : KUBELET}: tls: failed to verify certificate: ${failure}`];
  }
  if (stall.includes("CSR is"))
    return [
      `${KUBELET}: Failed to watch *v1.Node: nodes is forbidden: User "system:anonymous" cannot list resource "nodes"`,
    ];
  return [`${KUBELET}: Failed to contact API server: ${renderDialError(stall, writer)}`];
}

/** What a node logs in a minute in which nothing stalls it. */
function renderRoutine({ isBootstrap, isBootstrapComplete, defects }: Writer, minute: number): string[] {
  if (!isBootstrap) return [`${KUBELET}: "SyncLoop (probe)" probe="readiness" status="ready"`];
  if (isBootstrapComplete) return [`${BOOTKUBE}: bootkube.service complete`];
  const isFailing = defects.has("etcd") || defects.has("signer");
  return [
    `${BOOTKUBE}:         Pod Status:openshift-kube-apiserver/kube-apiserver        DoesNotExist`,
    ...(defects.has("etcd") ? [`${BOOTKUBE}: Error getting pod status: etcdserver: request timed out`] : []),
    ...(isFailing && minute > 0 && minute % 20 === 0
      ? [`${BOOTKUBE}: Error: error while checking pod status: timed out waiting for the condition`]
      : []),
  ];
}

export class NodeJournal {
  private bootedAt = 0;
  private periods: Period[] = [];
  private logged: { readonly atMs: number; readonly line: string }[] = [];

  constructor(private readonly clock: Clock) {}

  private get uptimeMs(): number {
    return Math.max(0, this.clock.now().getTime() - this.bootedAt);
  }

  boot(): void {
    Object.assign(this, { bootedAt: this.clock.now().getTime(), periods: [{ fromMs: 0 }], logged: [] });
    this.log("systemd[1]: Started OpenSSH server daemon.");
  }

  /** Records what stalls the machine from now on, if anything does. */
  note(stall: string | undefined): void {
    if (stall !== this.periods.at(-1)?.stall) this.periods.push({ fromMs: this.uptimeMs, stall });
  }

  /** Adds a line, as `PROGRAM[PID]: TEXT`. */
  log(line: string): void {
    this.logged.push({ atMs: this.uptimeMs, line });
  }

  /** It knows the one format that counts from the boot, and refuses any option that would change the journal. */
  journalctl(describeWriter: () => Writer): Command {
    return (args) => {
      const flag = <S extends string>(short: S) => ({ type: "boolean", short }) as const;
      const { values } = getopt(args, {
        boot: flag("b"),
        quiet: flag("q"),
        reverse: flag("r"),
        "no-pager": { type: "boolean" },
        lines: { type: "string", short: "n" },
        output: { type: "string", short: "o" },
      });
      if (values.output !== "short-monotonic") throw new Error("only -o short-monotonic is simulated");
      const lines = this.render(describeWriter()).slice(-Number(values.lines ?? Infinity));
      return { stdout: (values.reverse ? lines.reverse() : lines).join("") };
    };
  }

  /** Every program tries again once a minute. The lines are made when they are read, since the lab's clock jumps. */
  private render(writer: Writer): string[] {
    const entries = [...this.logged];
    this.periods.forEach(({ fromMs, stall }, index) => {
      const minutes = Math.floor(((this.periods[index + 1]?.fromMs ?? this.uptimeMs) - fromMs) / MINUTE_MS);
      for (let minute = Math.max(0, minutes - KEPT_MINUTES); minute <= minutes; minute++) {
        const atMs = fromMs + minute * MINUTE_MS;
        const now = new Date(this.bootedAt + atMs + writer.clockOffsetMs);
        const lines = stall
          ? renderStall(stall, writer, minute + 1, now)
          : index > 0 || minute > 0
            ? renderRoutine(writer, minute)
            : [];
        entries.push(...lines.map((line) => ({ atMs, line })));
      }
    });
    return entries
      .sort((a, b) => a.atMs - b.atMs)
      .map(({ atMs, line }) => `[${(atMs / 1000).toFixed(6).padStart(12)}] ${writer.hostname} ${line}\n`);
  }
}
