// What can keep a page from showing advice, and how each case is told.

const FAILURES = {
  noConnection: ["No connection", "The service cannot be reached. Trying again."],
  noAnswer: ["No answer", "The service is not answering. Trying again."],
  serverFault: ["The service has a fault", "Trying again."],
  needsKey: ["Key needed", "Enter the key that your fleet gave you."],
  wrongKey: ["Wrong key", "The service did not accept that key. Enter it again."],
  refused: ["Request refused", "The service did not accept the request."],
  noAdvice: ["No advice here", "There is no place to suggest from this position."],
  positionDenied: ["Location is blocked", "Allow this page to use your location in the browser's settings."],
  positionInsecure: ["Location needs https", "Browsers give no position to a page on plain http. Open this page at an https address."],
  positionUnknown: ["No position", "The device cannot tell where it is. Check that location is switched on."],
};
const PASSING_FAILURES = ["noConnection", "noAnswer", "serverFault"];

// `kind` is a key of FAILURES, `title` a few words, and `message` a sentence or two.
class Failure extends Error {
  constructor(kind, detail) {
    const [title, message] = FAILURES[kind];
    super(detail || message);
    this.kind = kind;
    this.title = title;
    this.isPassing = PASSING_FAILURES.includes(kind);
    this.asksForKey = kind === "needsKey" || kind === "wrongKey";
  }
}

// The failure for an error of the browser's geolocation.
function positionFailure(error) {
  const PERMISSION_DENIED = 1;
  if (!window.isSecureContext) {
    return new Failure("positionInsecure");
  }
  return new Failure(error.code === PERMISSION_DENIED ? "positionDenied" : "positionUnknown");
}
