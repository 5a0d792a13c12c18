// Writes one blob's contents as Azurite does, and prints how many its collector would then go through.
const part = require("module").createRequire(process.argv[1]);
const Index = part("../common/persistence/LokiExtentMetadataStore").default;
const { default: Contents, SharedChunkStore } = part("../common/persistence/MemoryExtentStore");

(async () => {
    const index = new Index("unused.json", true);
    const contents = new Contents("blob", SharedChunkStore, index, { debug() {}, info() {} });
    await contents.init();
    await contents.appendExtent(Buffer.from("text"));
    console.log((await index.iteratorExtents().next()).value.length);
    process.exit();
})();
