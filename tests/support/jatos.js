// The few calls of JATOS's jatos.js that a published study makes, with the same requests and the same failures.

const jatos = (window.jatos = { studyResultUuid: location.pathname.split("/").at(-3) });
{
  let channel, session = {}, version, sent = 0;
  const waiting = {};

  // As jQuery's promises do, these pass several arguments on to whoever handles a failure.
  const promised = (work) => ({
    then: (done, failed) => work.then(done, (reasons) => failed(...[reasons].flat())),
  });

  async function request(path, options) {
    const reply = await fetch(path, options).catch(() => Promise.reject([`${path} failed`, 0]));
    if (!reply.ok) throw [`${path} failed: ${await reply.text()}`, reply.status];
  }

  function openChannel() {
    return new Promise((opened) => {
      channel = new WebSocket(`ws://${location.host}/publix/${jatos.studyResultUuid}/batch/open`);
      channel.onclose = opened;
      channel.onmessage = ({ data }) => {
        const message = JSON.parse(data);
        for (const { path, value } of message.patches ?? []) session[path.slice(1)] = value;
        [session, version] = [message.data ?? session, message.version];
        waiting[message.id]?.(message.action === "SESSION_ACK");
        opened();
      };
    });
  }

  // It loads even if the run's data or the batch channel could not be had.
  const loaded = fetch("initData")
    .then(async (reply) => (jatos.urlQueryParameters = (await reply.json()).urlQueryParameters))
    .then(openChannel, () => {});

  jatos.onLoad = (callback) => void loaded.then(callback);
  jatos.appendResultData = (body) => promised(request("resultData", { method: "POST", body }));
  jatos.endStudyWithoutRedirect = (successful, message) =>
    promised(request(`../end?${new URLSearchParams({ successful, message })}`));
  jatos.batchSession = {
    getAll: () => structuredClone(session),
    set: (name, value) =>
      promised(
        new Promise((done, failed) => {
          if (channel?.readyState !== WebSocket.OPEN) return failed("No open batch channel.");
          waiting[++sent] = (taken) => (taken ? done() : failed("Batch session update failed"));
          const patches = [{ op: "add", path: `/${name}`, value }];
          channel.send(JSON.stringify({ action: "SESSION", id: sent, patches, version, versioning: true }));
        }),
      ),
  };
}
