/**
 * This module decides which kubelet certificate requests may be approved. Anyone who reaches port 22623 can send one.
 */
import { Pkcs10CertificateRequest, SubjectAlternativeNameExtension } from "@peculiar/x509";
import { CLIENT_SIGNER, type Csr, NODE_PREFIX } from "./kubernetes";

const OPERATOR = "openshift-machine-config-operator";
const OUTSIDE_WINDOW = "it was made outside the window";

export interface NodeAddresses {
  readonly ip: string;
  /** A kubelet may also name its addresses on further networks in a serving request. */
  readonly furtherIps?: readonly string[];
}

export interface ExpectedNode extends NodeAddresses {
  /** The node's first request must be made within this window, in milliseconds since the epoch. */
  readonly window: readonly [from: number, until: number];
}

/** This margin allows for clocks that differ, and for a VM that was made some time before its start was recorded. */
const EARLY_MINUTES = 10;

/** Returns the window in which a machine that started at `startedAt` may make its first request. */
export function joinWindow(startedAt: string, minutes: number): ExpectedNode["window"] {
  const start = Date.parse(startedAt);
  return [start - EARLY_MINUTES * 60_000, start + minutes * 60_000];
}

export interface Request {
  /** This is the node that the subject names, or "" if it names none. */
  readonly node: string;
  readonly commonNames: string[];
  readonly organizations: string[];
  readonly names: { readonly type: string; readonly value: string }[];
}

export function parseRequest({ spec }: Csr): Request | undefined {
  try {
    const request = new Pkcs10CertificateRequest(Buffer.from(spec.request, "base64").toString());
    const commonNames = request.subjectName.getField("CN");
    const names = request
      .getExtensions("2.5.29.17")
      .flatMap(({ rawData }) => new SubjectAlternativeNameExtension(rawData).names.toJSON());
    const node = commonNames[0]?.startsWith(NODE_PREFIX) ? commonNames[0].slice(NODE_PREFIX.length) : "";
    return { node, commonNames, organizations: request.subjectName.getField("O"), names };
  } catch {
    return undefined;
  }
}

const sameSet = (given: readonly string[], wanted: readonly string[]): boolean =>
  given.length === wanted.length && wanted.every((each) => given.includes(each));

/** Says how a request differs from what a kubelet sends. `declared` is the node which it names. */
export function objectionToForm(
  csr: Csr,
  request: Request | undefined,
  declared: NodeAddresses | undefined,
): string | undefined {
  if (!request) return "its request cannot be parsed";
  const { node, commonNames, organizations, names } = request;
  if (node === "" || commonNames.length !== 1) return "its subject is not one system:node:NAME";
  if (/^localhost(\.|$)/.test(node))
    return "the node calls itself localhost, so it got no host name from its Ignition config or from DNS";
  if (!declared) return `${JSON.stringify(node)} is not a declared node`;
  if (!sameSet(organizations, ["system:nodes"])) return "its organization is not exactly system:nodes";

  const { signerName, username, groups = [], usages = [] } = csr.spec;
  const isClient = signerName === CLIENT_SIGNER;
  const requester = isClient ? `system:serviceaccount:${OPERATOR}:node-bootstrapper` : NODE_PREFIX + node;
  const wantedGroups = isClient ? ["system:serviceaccounts", `system:serviceaccounts:${OPERATOR}`] : ["system:nodes"];
  if (username !== requester) return `it was requested by ${JSON.stringify(username)}, not by ${requester}`;
  if (!sameSet(groups, [...wantedGroups, "system:authenticated"]))
    return "its requester has other groups than a kubelet's";
  if (
    !sameSet(
      usages.filter((usage) => usage !== "key encipherment"),
      ["digital signature", isClient ? "client auth" : "server auth"],
    )
  ) {
    return `it asks for the usages ${usages.join(", ")}`;
  }
  const isOwn = ({ type, value }: Request["names"][number]): boolean =>
    (type === "dns" && value === node) ||
    (type === "ip" && [declared.ip, ...(declared.furtherIps ?? [])].includes(value));
  const extraName = names.find((name) => isClient || !isOwn(name));
  return extraName && `it asks for the extra name ${JSON.stringify(extraName.value)}`;
}

/** Says why a new node's request must stay pending, or returns undefined when it may be approved. */
export function objectionTo(
  csr: Csr,
  request: Request | undefined,
  expected: ExpectedNode | undefined,
  nodeExists: boolean,
): string | undefined {
  const objection = objectionToForm(csr, request, expected);
  if (objection || !request || !expected) return objection;
  const { node } = request;
  if (csr.spec.signerName !== CLIENT_SIGNER) return nodeExists ? undefined : `the Node ${node} does not exist`;

  if (nodeExists)
    return `the Node ${node} exists already; if it was off while its certificate expired, run \`okd-site start\`, and if it was reinstalled, \`oc delete node ${node}\``;
  const made = Date.parse(csr.metadata.creationTimestamp);
  const [from, until] = expected.window;
  if (made >= from && made <= until) return undefined;
  const window = `${new Date(from).toISOString()} to ${new Date(until).toISOString()}`;
  return `${OUTSIDE_WINDOW} for ${node}, ${window}; if that machine is yours, raise timeouts.csrWindowMinutes`;
}

/** Tells whether a request's only fault is that it came after the window, as every further one of its node will. */
export function isTooLate({ metadata }: Csr, objection: string, { window: [, until] }: ExpectedNode): boolean {
  return objection.startsWith(OUTSIDE_WINDOW) && Date.parse(metadata.creationTimestamp) > until;
}
