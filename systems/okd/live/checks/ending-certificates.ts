/** This check finds the certificates of an installed cluster that have ended, or are near their end. */
import { parse } from "yaml";
import { CannotTell, type Problem, risk } from "../../../../checks/check";
import type { Survey } from "../../../../checks/survey";
import { duration, moment } from "../../../../checks/words";
import { WARNING_DAYS } from "../../../../model/access/certificate";
import type { CertificateUse } from "../../../../model/access/names";
import { valueAt } from "../../../../model/json";
import { parseCertificates } from "../../../../model/rules/files";
import { DAY_MS } from "../../../../model/time";
import { readPair } from "../access/certificates";
import { ClusterObjects } from "../client/objects";
import { routerAuthority } from "../client/router-authority";
import { readShutdownLimit } from "../client/shutdown-limit";
import { installedCluster } from "./health";

interface Watched {
  readonly name: string;
  readonly warningDays: number;
  readonly fix: string;
  readonly path?: string;
}

const ADMIN: Watched = {
  name: "The admin kubeconfig's certificate",
  warningDays: 180,
  fix: "Nothing renews it, and every deploy logs in with it. Make sure of another admin login, and plan a new cluster.",
};
const ROUTERS: Watched = {
  name: "The routers' certificate",
  warningDays: 30,
  fix: "Renew your own. For the built-in one, delete the secrets router-ca in openshift-ingress-operator and router-certs-default in openshift-ingress, and restart the ingress operator.",
};
const SIGNER: Watched = {
  name: "kube-apiserver-to-kubelet-signer",
  warningDays: 30,
  fix: "A running cluster renews it earlier than this. Do not stop the cluster, and read `oc describe clusteroperator kube-apiserver`.",
};

const watchOwn = (use: CertificateUse): Watched => ({
  name: use === "api" ? "The API's certificate" : ROUTERS.name,
  warningDays: WARNING_DAYS,
  fix: "Put the renewed certificate and its key into the same files, and run `okd-site up`.",
  path: `certificates.${use}`,
});

/** A chain ends with the first of its certificates that does. */
const findEnd = (pem: string): number => Math.min(...parseCertificates(pem).map(({ validTo }) => Date.parse(validTo)));

function* checkEnd({ name, warningDays, fix, path = "" }: Watched, end: number, now: number): Iterable<Problem> {
  if (end - now >= warningDays * DAY_MS) return;
  const when = end > now ? `ends in ${duration(end - now)}` : `ended ${duration(now - end)} ago`;
  yield risk(path, `${name} ${when}, at ${moment(end)}.`, fix);
}

export async function* findEndingCertificates(survey: Survey): AsyncIterable<Problem> {
  // This one comes first, since its end is what keeps the others from being read.
  const kubeconfig: unknown = parse((await survey.deployment()).install?.kubeconfig ?? "", { logLevel: "silent" });
  const admin = Buffer.from(String(valueAt(kubeconfig, "users.0.user.client-certificate-data")), "base64");
  yield* checkEnd(ADMIN, findEnd(admin.toString()), survey.now());

  const client = await survey.ask(installedCluster);
  const [routers, signerEnd] = await Promise.all([routerAuthority(client), readShutdownLimit(client)]);
  const { ingress, api } = survey.topology.site.certificates ?? {};
  yield* checkEnd(ingress ? watchOwn("ingress") : ROUTERS, findEnd(routers ?? ""), survey.now());
  const served = api && (await readPair(new ClusterObjects(client, "certificates"), "api"));
  if (served) yield* checkEnd(watchOwn("api"), findEnd(served.chain), survey.now());
  if (signerEnd !== undefined) yield* checkEnd(SIGNER, signerEnd, survey.now());
  if (!routers || signerEnd === undefined)
    throw new CannotTell(`The cluster does not say when ${(routers ? SIGNER : ROUTERS).name} ends.`);
}
