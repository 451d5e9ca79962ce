// Sends a chosen file to the gateway. Only XMLHttpRequest tells how far an upload has come.

/** The same as the gateway's, which would otherwise say so only at the end. */
const LIMIT_MIB = 200;

/** What is under way for each picker. */
const requests = new WeakMap();

function reasonOf(request) {
  return request.response?.reason ?? (request.status ? `the server answered ${request.status}` : "the gateway does not answer");
}

export function upload(picker) {
  const [file, field] = [picker.files[0], picker.nextElementSibling];
  const enter = (name) => {
    field.value = name;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const show = (element) => {
    field.nextElementSibling?.remove();
    if (element) field.after(element);
  };
  const fail = (why) => {
    show(Object.assign(document.createElement("p"), { className: "problem", role: "alert", textContent: `${file.name} was not uploaded: ${why}.` }));
    picker.value = "";
  };
  requests.get(picker)?.abort();
  // The file before this one must not be sent in its place.
  enter("");
  if (!file) return show();
  if (file.size > LIMIT_MIB << 20) return fail(`it is over the limit of ${LIMIT_MIB} MiB`);

  const [request, bar] = [new XMLHttpRequest(), Object.assign(document.createElement("progress"), { max: file.size || 1, value: 0, ariaLabel: `Uploading ${file.name}` })];
  requests.set(picker, request);
  show(bar);
  request.upload.onprogress = ({ loaded }) => (picker.isConnected ? (bar.value = loaded) : request.abort());
  request.onerror = () => fail(reasonOf(request));
  request.onload = () => {
    if (request.status !== 200) return fail(reasonOf(request));
    show();
    enter(request.response.name);
  };
  request.open("POST", `./api/v1/uploads?${new URLSearchParams({ name: file.name })}`);
  request.responseType = "json";
  request.send(file);
}
