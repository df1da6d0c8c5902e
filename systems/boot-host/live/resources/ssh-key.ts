import { generateKeyPair } from "../../../../net/ssh";
import type { Resource } from "../../../../provider/protocol/types";
import type { Session } from "../../../../provider/session";
import { sshKey } from "../../attributes";

export const sshKeyResource: Resource<typeof sshKey.attributes, Session> = {
  declaration: sshKey,
  create(planned) {
    const { publicKey, privateKey } = generateKeyPair();
    return { ...planned, public_key: publicKey.trim(), private_key: privateKey };
  },
};
