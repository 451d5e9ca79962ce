import java.io.IOException;
import java.util.Map;
import org.apache.bookkeeper.common.util.OrderedScheduler;
import org.apache.bookkeeper.mledger.LedgerOffloader;
import org.apache.bookkeeper.mledger.LedgerOffloaderFactory;
import org.apache.bookkeeper.mledger.LedgerOffloaderStats;
import org.apache.pulsar.common.policies.data.OffloadPoliciesImpl;

/** Lets Pulsar 3.0, whose factories take one more argument, use the filesystem offloader of 2.10. */
public final class OffloaderAdapter implements LedgerOffloaderFactory<LedgerOffloader> {
    private final LedgerOffloaderFactory<?> factory;

    public OffloaderAdapter() throws ReflectiveOperationException {
        String name = "org.apache.bookkeeper.mledger.offload.filesystem.FileSystemLedgerOffloaderFactory";
        factory = (LedgerOffloaderFactory<?>) Class.forName(name).getConstructor().newInstance();
    }

    @Override
    public boolean isDriverSupported(String driver) {
        return factory.isDriverSupported(driver);
    }

    @Override
    public LedgerOffloader create(OffloadPoliciesImpl policies, Map<String, String> metadata,
            OrderedScheduler scheduler) throws IOException {
        return factory.create(policies, metadata, scheduler);
    }

    @Override
    public LedgerOffloader create(OffloadPoliciesImpl policies, Map<String, String> metadata,
            OrderedScheduler scheduler, LedgerOffloaderStats stats) throws IOException {
        return create(policies, metadata, scheduler);
    }

    @Override
    public void close() {
        // The factory of 2.10 holds nothing.
    }
}
