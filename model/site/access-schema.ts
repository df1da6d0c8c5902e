/** These keys make a cluster fit for people: who logs in, which certificates they see, and where their images go. */
import * as z from "zod";
import { NFS_EXPORT, PROVIDER_NAME, isUserName } from "../access/names";
import { DOMAIN_PATTERN } from "../formats";
import * as field from "./fields";

const word = field.matching(/^[!-~]+$/, [
  "identity-provider",
  "is not one word of ASCII",
  "Copy it as the identity provider shows it.",
]);
const claim = (meaning: string): z.ZodOptional<z.ZodType<string[], readonly string[] | string>> =>
  field.listOf(word).optional().describe(meaning);

const identityProvider = z.strictObject({
  htpasswdFile: field.localPath.optional().describe("Users and their hashes, as `htpasswd -B` writes them."),
  issuer: field
    .url(["https"], "Remove them here. The client's secret goes into clientSecretFile.")
    .optional()
    .describe("The URL of an OpenID Connect issuer, in place of htpasswdFile."),
  clientId: word.optional().describe("The cluster's client at that issuer."),
  clientSecretFile: field.localPath.optional().describe("A file that holds that client's secret."),
  caFile: field.localPath.optional().describe("PEM file of the issuer's authority. Default: the cluster's own trust."),
  claims: z
    .strictObject({
      preferredUsername: claim("The claims that give the user's name. Default: preferred_username."),
      name: claim("The claims that give the display name. Default: name."),
      email: claim("The claims that give the mail address. Default: email."),
      groups: claim("The claims that list the user's groups."),
    })
    .optional()
    .describe("Which of the issuer's claims describe a user. The first one with a value counts."),
  extraScopes: field.listOf(word).optional().describe("Scopes to ask for besides openid. Default: email and profile."),
});

const providerNames = z.superRefine((providers: object, context) => {
  for (const name of Object.keys(providers).filter((each) => !PROVIDER_NAME.test(each))) {
    const params = { rule: "identity-provider", fix: "Use up to 63 letters, digits, dots, hyphens and underscores." };
    context.addIssue({ code: "custom", path: [name], input: name, message: "cannot name a provider", params });
  }
});

const userName = field.text(
  (value) =>
    (!isUserName(value) || /[\s,]/.test(value)) && [
      "admin",
      "is not a user's name",
      "List each name by itself, as `oc get users` shows it. A name holds no / % or :",
    ],
);

const certificate = z.strictObject({
  certFile: field.localPath.describe("PEM file of the certificate and its chain."),
  keyFile: field.localPath.describe("PEM file of its private key, without a passphrase."),
});

const volume = z.strictObject({
  claim: field
    .matching(DOMAIN_PATTERN, ["registry", "is not a claim's name", "Give the name alone, without its namespace."])
    .optional()
    .describe("An existing PersistentVolumeClaim in openshift-image-registry."),
  nfs: field
    .matching(NFS_EXPORT, ["registry", "is not an NFS export", "Write HOST:/PATH, such as nas.example.com:/registry."])
    .optional()
    .describe("An NFS export as HOST:/PATH, in place of claim."),
  sizeGiB: field.whole(1, 1_048_576).optional().describe("The size that the NFS volume declares. Default: 100."),
});

const storage = z.preprocess(
  (value: "emptyDir" | z.input<typeof volume>) =>
    typeof value === "string" && value.trim().toLowerCase() === "emptydir" ? "emptyDir" : value,
  z.union([z.enum(["emptyDir"]), volume], 'Give emptyDir, {claim: NAME} or {nfs: "HOST:/PATH", sizeGiB: 100}'),
);

export const accessKeys = {
  identityProviders: z
    .record(z.string(), identityProvider)
    .check(providerNames)
    .optional()
    .describe("The ways to log in, by name: {htpasswdFile} or {issuer, clientId, clientSecretFile}."),
  admins: field.listOf(userName).optional().describe("The users who are cluster admins."),
  certificates: z
    .strictObject({
      ingress: certificate.optional().describe("For *.apps. Default: the cluster's own."),
      api: certificate.optional().describe("For api. Default: the cluster's own."),
    })
    .optional()
    .describe("Your own certificates."),
  registry: z
    .strictObject({ storage: storage.describe("emptyDir, which a restart empties, or {claim}, or {nfs, sizeGiB}.") })
    .optional()
    .describe("Turns on the cluster's image registry, which builds need."),
};

export type AccessSettings = z.output<z.ZodObject<typeof accessKeys>>;
export type IdentityProviderSettings = z.output<typeof identityProvider>;
