/** A recovered state holds this in place of kubeadmin's password, of which the cluster keeps only a hash. */
export const LOST_PASSWORD = "";
