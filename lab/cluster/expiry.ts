/** Certificates renew themselves while their machines run, and expire while they are off. */
import type { Clock } from "../clock";
import type { Recorder } from "../events";
import { DAY_MS } from "../pki";
import type { CsrRecord } from "./csrs";
import type { Member } from "./nodes";
import { timestamp } from "./objects";
import type { Store } from "./store";

type Requests = Partial<Record<CsrRecord["kind"], CsrRecord>>;

/** A kubelet's certificates last as long as their signer, which is renewed half-way. */
const KUBELET_MS = 30 * DAY_MS;
const SIGNER_MS = 365 * DAY_MS;
const SIGNER_RENEWED_AFTER_MS = 292 * DAY_MS;
const SIGNER = { name: "kube-apiserver-to-kubelet-signer", namespace: "openshift-kube-apiserver-operator" };

export class Expiry {
  /** The cluster was off past its documented limit. The lab then issues no certificate any more. */
  isOverdue = false;
  /** When the certificates of each machine that is off expire. */
  private readonly ends = new WeakMap<Member, number>();
  private signerFrom: number;
  private wasServing = true;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
    private readonly record: Recorder,
  ) {
    this.signerFrom = this.now();
  }

  noteOff(member: Member, { client }: Requests = {}): void {
    if (!member.running || !client?.approvedAt) return;
    const age = Math.max(this.now() - client.approvedAt.getTime(), 0) % (KUBELET_MS / 2);
    this.ends.set(member, this.now() - age + KUBELET_MS);
  }

  /** A kubelet that starts with expired certificates asks for new ones, as it did on its first boot. */
  noteOn(member: Member, requests: Requests = {}): void {
    const end = this.ends.get(member) ?? Infinity;
    this.ends.delete(member);
    if (this.now() < end) return;
    delete requests.client;
    delete requests.serving;
    this.record("certificates-expired", member.hostname);
  }

  /** Only a running control plane renews the signer whose end is the limit of a shutdown. */
  reconcile(isServing: boolean): void {
    if (!this.wasServing && this.now() > this.signerFrom + SIGNER_MS) this.isOverdue = true;
    this.wasServing = isServing;
    if (!isServing) return;
    const age = this.now() - this.signerFrom;
    if (!this.isOverdue && age > 0) this.signerFrom += age - (age % SIGNER_RENEWED_AFTER_MS);
    const annotations = {
      "auth.openshift.io/certificate-not-before": timestamp(new Date(this.signerFrom)),
      "auth.openshift.io/certificate-not-after": timestamp(new Date(this.signerFrom + SIGNER_MS)),
    };
    this.store.put("secrets", { metadata: { ...SIGNER, annotations }, type: "kubernetes.io/tls", data: {} });
  }

  private now(): number {
    return this.clock.now().getTime();
  }
}
