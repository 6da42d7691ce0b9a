// OpenCode prints nothing while it waits to retry, which can be for hours. This puts its retries into the stream.
export const Kelix = async () => ({
  event({ event }) {
    const status = event.properties?.status;
    if (event.type === 'session.status' && status?.type === 'retry') console.log(JSON.stringify(status));
  },
});
