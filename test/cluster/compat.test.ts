// What manifests that were written for KEDA rely on.

// The longest waits start first.
import "./subjects/triggers.test.ts";
import "./subjects/credentials.test.ts";
import "./subjects/fallback.test.ts";
import "./subjects/inheritance.test.ts";
import "./subjects/admission.test.ts";
import "./subjects/examples.test.ts";
