/** These patterns classify the lines of a bootstrap node's journal. The first that matches a line decides. */
import type { LOG_RULES } from "../../../../../model/rules/live-catalog";

export interface Pattern {
  readonly match: RegExp;
  /** This describes such lines while they are harmless. It is absent for a line that always means trouble. */
  readonly noise?: string;
  readonly cause?: Cause;
}

export interface Cause {
  readonly rule: keyof typeof LOG_RULES;
  /** The line is noise until this many minutes into the journal. */
  readonly afterMinutes?: number;
  /** If this is true, the line is noise again once bootstrap has handed over to the control plane. */
  readonly untilTeardown?: boolean;
  /** The fault counts as over once the journal goes on for this long without the line. @default 10 */
  readonly lastsMinutes?: number;
  readonly meaning: string;
  readonly fix: string;
  /** This replaces a fix that starts over, once there is a control plane to lose. */
  readonly laterFix?: string;
  /** If this is true, the line means something else on any other node. */
  readonly isOnlyOnBootstrap?: boolean;
}

const START_OVER = "then raise installAttempt to start over";

const cause = (match: RegExp, details: Cause, noise?: string): Pattern => ({ match, cause: details, noise });
const noise = (match: RegExp, what: string): Pattern => ({ match, noise: what });

export const PATTERNS: readonly Pattern[] = [
  // podman's events come first, since they carry image labels, in which any word may occur.
  noise(/ m=\+[\d.]+ (container|image|volume|system) \w+/, "podman's events"),
  noise(/node-image-finish\.service/, "node-image-finish, which fails harmlessly on 4.20"),

  cause(/CPU does not support x86-64-v\d/, {
    rule: "log-cpu-level",
    lastsMinutes: Infinity,
    meaning: "The CPU is too old for this release",
    fix: "Set proxmox.cpuType to host, and see what `okd-site doctor` says of the physical CPU.",
  }),
  cause(/illegal base64 data at input byte/, {
    rule: "log-pull-secret",
    lastsMinutes: Infinity,
    meaning: "An auth of the pull secret is not base64",
    fix: `Correct pullSecretFile, or leave it out for OKD's placeholder, ${START_OVER}.`,
    laterFix: "Correct the cluster's pull secret, and pullSecretFile with it.",
  }),
  cause(/Expected single docker ref/, {
    rule: "log-boot-image",
    lastsMinutes: Infinity,
    meaning: "The node booted an image that is not the release's",
    fix: `Boot it from the files that a deploy hosts, ${START_OVER}.`,
    laterFix: "Raise this node's generation, which rebuilds it from the files that a deploy hosts.",
  }),
  cause(/unknown flag: --|flag provided but not defined/, {
    rule: "log-bad-release",
    lastsMinutes: Infinity,
    isOnlyOnBootstrap: true,
    meaning: "The release's images do not fit each other",
    fix: `Choose another release, ${START_OVER}.`,
  }),
  // A mirror that lacks an image says this too, before the next one serves it.
  cause(/manifest unknown/, {
    rule: "log-bad-release",
    meaning: "An image of the release is not in the registry",
    fix: `Complete the mirror if there is one. Otherwise choose another release, ${START_OVER}.`,
    laterFix: "See whether that image is the release's or a workload's, and complete the mirror if there is one.",
  }),
  cause(/not yet valid: current time \S+ is before/, {
    rule: "log-clock",
    meaning: "By the node's clock, a certificate is not valid yet",
    fix: "Set the clocks of the Proxmox hosts and of the deploying machine by NTP, and restart the node.",
  }),
  cause(/x509: certificate has expired/, {
    rule: "log-expired",
    meaning: "A certificate has expired, as the installer's do after 24 hours",
    fix: "If the node's clock is right, raise installAttempt to start over.",
    laterFix:
      "If the node's clock is right, run `okd-site start`, which renews the certificates of a node that was off.",
  }),
  cause(/[\s"'](\/var)?\/run\/\S{0,300} no space left on device/i, {
    rule: "log-out-of-memory",
    meaning: "/run is full, and it lives in the node's RAM",
    fix: "Give the node more memory with memoryMiB. A larger disk does not help.",
  }),
  cause(/no space left on device/i, {
    rule: "log-disk-full",
    meaning: "A disk is full",
    fix: "See that the datastore has room, and that the node has the 100 GiB that OKD asks for.",
  }),
  cause(/Out of memory: Killed process|invoked oom-killer/, {
    rule: "log-out-of-memory",
    meaning: "The node ran out of memory",
    fix: "Give it 16 GiB or more with memoryMiB.",
  }),
  cause(/proxyconnect tcp|Proxy Authentication Required/, {
    rule: "log-proxy",
    meaning: "The node does not get through the proxy",
    fix: "See that the proxy runs and admits the machine network. A login goes into OKD_SITE_PROXY_CREDENTIALS.",
  }),
  cause(/lookup \S+( on \S+)?: (no such host|server misbehaving|Temporary failure|read udp)/, {
    rule: "log-dns",
    meaning: "A name does not resolve",
    fix: "`okd-site doctor` asks the nodes' resolver for the names that they need.",
  }),
  cause(/(pinging (container|docker) registry|\/v2\/).{0,400}certificate signed by unknown authority/, {
    rule: "log-registry-untrusted",
    meaning: "The node does not trust a registry's certificate",
    fix: `Put the authority of the mirror or the proxy into trustBundleFile, ${START_OVER}.`,
    laterFix: "Put the authority of the mirror or the proxy into the cluster's trust bundle, and into trustBundleFile.",
  }),
  cause(
    /initializing source docker:|pinging (container|docker) registry|Pull failed\. Retrying|Failed to (fetch|pull) (release )?image|ErrImagePull/,
    {
      rule: "log-pull-failed",
      meaning: "An image cannot be pulled",
      fix: "See that the firewall lets the machine network reach the registry, and that the pull secret has its login.",
    },
  ),
  cause(/slow fdatasync|sync duration of \d[\d.]*s/, {
    rule: "log-slow-disk",
    meaning: "etcd's writes take seconds, where it needs 10 ms",
    fix: "Put the bootstrap node and the control plane on a datastore with SSDs.",
  }),
  cause(
    /is unhealthy: failed to commit proposal|etcdctl failed\. Retrying|Error: unhealthy cluster/,
    {
      rule: "log-etcd-unhealthy",
      isOnlyOnBootstrap: true,
      afterMinutes: 20,
      meaning: "etcd is still not healthy",
      fix: "Read its log with `sudo crictl logs` on the bootstrap node. Slow disks are the usual cause.",
    },
    "waiting for etcd to start",
  ),
  cause(
    /(localhost|127\.0\.0\.1|\[::1\]):6443.{0,400}connection refused/,
    {
      rule: "log-api-stall",
      isOnlyOnBootstrap: true,
      untilTeardown: true,
      afterMinutes: 30,
      meaning: "The bootstrap node's own API still refuses connections",
      fix: "On the bootstrap node, find kube-apiserver with `sudo crictl ps -a`, and read its log.",
    },
    "waiting for the bootstrap node's API to start",
  ),
  cause(
    /namespaces "[^"]+" not found|no matches for kind|unable to get REST mapping|could not find the requested resource/,
    {
      rule: "log-payload-stall",
      isOnlyOnBootstrap: true,
      afterMinutes: 30,
      meaning: "Namespaces or resource types are still missing, so the release has not been applied",
      fix: "This step needs neither the control plane nor the load balancer. On the bootstrap node, read the log of cluster-version-operator with `sudo crictl logs`, and suspect the release.",
    },
    "manifests that wait for their namespace or their type",
  ),
  // The next two lines recur only once in 20 minutes, so they count for longer.
  cause(/error while checking pod status: timed out/, {
    rule: "log-control-plane-stall",
    isOnlyOnBootstrap: true,
    lastsMinutes: 30,
    meaning: "bootkube gave up waiting for the control plane's pods, and starts again",
    fix: "`okd-site status` shows how far each control-plane node has come.",
  }),
  cause(/bootkube\.service: Scheduled restart job, restart counter is at ([5-9]|\d\d+)\b/, {
    rule: "log-restart-loop",
    isOnlyOnBootstrap: true,
    lastsMinutes: 30,
    meaning: "bootkube keeps failing",
    fix: "The cause is in the lines before each `Main process exited`.",
  }),

  noise(
    /failed to (create|update) some manifests|^\s*(Created|Skipped|Updated status for) "/i,
    "manifests being created",
  ),
  noise(/Pod Status:/, "waiting for the control plane's pods"),
  noise(/^\s*(Writing asset|Rendering .{1,80} manifests|Wrote )/, "manifests being rendered"),
  noise(
    /^(?!.*invalid port).*(pars(e|ing).{0,60}\bport\b|\bport\b.{0,60}(strconv\.|pars(e|ing)))/i,
    "a warning about parsing a port",
  ),
  noise(
    /no CNI configuration file|Unable to register node|Error getting node|No api server defined/i,
    "a kubelet that belongs to no cluster",
  ),
];

export const TEARDOWN = /Tearing down temporary bootstrap control plane/;
/** The journal's times jump when the clock is stepped. */
export const CLOCK_STEP = /System clock was stepped by (-?\d+(?:\.\d+)?) seconds/;
export const COMPLETE = /bootkube\.service complete/;
/** Of the lines that no pattern knows, these are worth showing. */
export const ALARMING =
  /\b(errors?|fail(s|ed|ure)?|fatal|panic|denied|refused|timed out|timeout|unable|cannot)\b|^[EF]\d{4} /i;
