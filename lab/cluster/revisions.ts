/** The revisions of a static pod, which an operator installs on one control-plane node after another. */
import type { Clock } from "../clock";

export interface NodeStatus {
  readonly nodeName: string;
  currentRevision: number;
  targetRevision?: number;
}

export interface Rollout {
  readonly masters: readonly string[];
  /** What a revision is made from. A change asks for a new one. */
  readonly inputs: unknown;
  readonly mayRevise: boolean;
  readonly isHeld: boolean;
  readonly isAlive: (node: string) => boolean;
  /** The pod on that node stops, and starts again at the new revision. */
  readonly restart?: (node: string) => void;
}

const AFTER_INSTALL = 7;

export class Revisions {
  private latest = AFTER_INSTALL;
  private nodes: NodeStatus[] = [];
  /** What the latest revision was made from. Absent until the first look. */
  private source?: { readonly masters: readonly string[]; readonly inputs: string };
  private dueAt = 0;

  constructor(
    private readonly clock: Clock,
    private readonly stepMs: number,
  ) {}

  get status(): { latestAvailableRevision: number; nodeStatuses: NodeStatus[] } {
    return { latestAvailableRevision: this.latest, nodeStatuses: structuredClone(this.nodes) };
  }

  /** Makes a new revision, as the rotation of a certificate does. */
  revise(): void {
    this.latest += 1;
  }

  reconcile(rollout: Rollout): void {
    const { masters } = rollout;
    const inputs = JSON.stringify([masters, rollout.inputs]);
    const currentRevision = this.source ? 0 : this.latest;
    this.nodes = masters.map(
      (nodeName) => this.nodes.find((known) => known.nodeName === nodeName) ?? { nodeName, currentRevision },
    );
    this.source ??= { masters, inputs };
    if (this.source.inputs !== inputs && rollout.mayRevise) {
      this.source = { masters, inputs };
      this.revise();
    }
    this.advance(rollout, this.source.masters);
  }

  private advance({ isAlive, isHeld, restart }: Rollout, known: readonly string[]): void {
    const now = this.clock.now().getTime();
    const busy = this.nodes.find(({ targetRevision }) => targetRevision);
    if (busy?.targetRevision) {
      if (isHeld || now < this.dueAt || !isAlive(busy.nodeName)) return;
      busy.currentRevision = busy.targetRevision;
      delete busy.targetRevision;
      return;
    }
    const behind = this.nodes.filter((node) => node.currentRevision < this.latest && known.includes(node.nodeName));
    // The operator starts with a node that is down, so one dead node stops the whole rollout.
    const [next] = behind.sort(
      (a, b) => Number(isAlive(a.nodeName)) - Number(isAlive(b.nodeName)) || a.currentRevision - b.currentRevision,
    );
    if (!next) return;
    next.targetRevision = this.latest;
    this.dueAt = now + this.stepMs;
    restart?.(next.nodeName);
  }
}
