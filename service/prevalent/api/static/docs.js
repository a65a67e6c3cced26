// Shows the OpenAPI page, asking for a key first if the service wants one.
const form = document.getElementById("key");

async function show(key) {
  const answer = await fetch("openapi.json", { headers: key ? { Authorization: `Bearer ${key}` } : {} });
  const body = await answer.json();
  form.hidden = answer.ok;
  if (!answer.ok) {
    form.querySelector("p").textContent = key ? body.detail : "";
    return;
  }
  const page = SwaggerUIBundle({
    spec: body,
    dom_id: "#api",
    validatorUrl: null,
    onComplete: () => key && page.preauthorizeApiKey("key", key),
  });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  show(form.elements.key.value);
});
show();
