/** A trigger's keys that select and shape its sign-in to a cloud. */
export type CloudConfig = Readonly<
  Record<
    | "awsRegion"
    | "identityOwner"
    | "awsAccessKeyID"
    | "awsAccessKeyIDFromEnv"
    | "awsSecretAccessKeyFromEnv"
    | "credentialsFromEnv"
    | "credentialsFromEnvFile"
    | "cloud"
    | "azureManagedPrometheusResourceURL",
    string | undefined
  >
>;
