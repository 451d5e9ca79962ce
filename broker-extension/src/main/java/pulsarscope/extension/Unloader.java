package pulsarscope.extension;

import static javax.servlet.http.HttpServletResponse.SC_CONFLICT;
import static javax.servlet.http.HttpServletResponse.SC_NOT_FOUND;

import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.broker.PulsarService;
import org.apache.pulsar.broker.service.BrokerServiceException.SubscriptionConflictUnloadException;
import org.apache.pulsar.broker.service.BrokerServiceException.SubscriptionNotFoundException;
import org.apache.pulsar.broker.service.BrokerServiceException.TopicFencedException;
import org.apache.pulsar.broker.service.Subscription;
import org.apache.pulsar.broker.service.Topic;
import org.apache.pulsar.broker.service.persistent.PersistentSubscription;
import org.apache.pulsar.broker.service.persistent.PersistentTopic;
import org.apache.pulsar.common.util.FutureUtil;

/** Unloads a subscription of a topic that this broker has loaded. */
final class Unloader {
    private static final int ATTEMPTS = 50;
    private static final int PAUSE_MILLIS = 100;

    private final PulsarService pulsar;

    Unloader(PulsarService pulsar) {
        this.pulsar = pulsar;
    }

    /** Runs to its end even if nobody waits for it, so that no subscription is left fenced. */
    CompletableFuture<Void> unload(Target target) {
        Topic topic = pulsar.getBrokerService().getTopicReference(target.topic().toString())
                .orElseThrow(() -> notLoaded(target));
        Subscription subscription = topic.getSubscription(target.subscription());
        if (subscription == null) {
            throw noSuchSubscription(target.subscription());
        }
        if (topic instanceof PersistentTopic persistent
                && subscription instanceof PersistentSubscription stored
                && stored.getCursor().isDurable()) {
            return rebuild(persistent, target.subscription(), ATTEMPTS);
        }
        // These end with their last consumer, and are made anew when one reconnects.
        return subscription.disconnect(Optional.empty());
    }

    static Refusal notLoaded(Target target) {
        return new Refusal(SC_NOT_FOUND, "Topic " + target.topic() + " is not loaded");
    }

    private static Refusal noSuchSubscription(String name) {
        return new Refusal(SC_NOT_FOUND, "Subscription " + name + " not found");
    }

    /** The broker fences the subscription first, and leaves it so if it then finds the topic busy. */
    private CompletableFuture<Void> rebuild(PersistentTopic topic, String name, int attempts) {
        PersistentSubscription before = topic.getSubscription(name);
        return topic.unloadSubscription(name).exceptionallyCompose(failure -> {
            Throwable cause = FutureUtil.unwrapCompletionException(failure);
            if (cause instanceof SubscriptionNotFoundException) {
                throw noSuchSubscription(name);
            }
            boolean conflict =
                    cause instanceof SubscriptionConflictUnloadException || cause instanceof TopicFencedException;
            if (conflict && attempts > 1) {
                return pause().thenCompose(paused -> rebuild(topic, name, attempts - 1));
            }
            if (before != null && before == topic.getSubscription(name)) {
                before.resumeAfterFence();
            }
            return CompletableFuture.failedFuture(conflict ? new Refusal(SC_CONFLICT, cause.getMessage()) : cause);
        });
    }

    private CompletableFuture<Void> pause() {
        Executor later = CompletableFuture.delayedExecutor(PAUSE_MILLIS, TimeUnit.MILLISECONDS, pulsar.getExecutor());
        return CompletableFuture.runAsync(() -> { }, later);
    }
}
