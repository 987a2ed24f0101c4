<View style="max-width: 52em">
  <Style>
    .box { padding: .6em .9em; margin-bottom: .6em; border-left: 4px solid #8888 }
    .judged { border-left-color: #4c5fd5; background: #4c5fd514 }
    .guidelines { margin-top: 1.5em }
    .guidelines p, .guidelines ul, .guidelines table { margin-bottom: .7em }
    .guidelines td, .guidelines th { padding: .2em .6em; border: 1px solid #8885 }
  </Style>
  <Header value="Question" size="5"/>
  <View className="box"><Text name="question" value="$question"/></View>
  <Header value="References (any one is enough)" size="5"/>
  <View className="box"><Text name="references" value="$references"/></View>
  <Header value="Answer" size="5"/>
  <View className="box judged"><Text name="answer" value="$answer"/></View>
  <Choices name="label" toName="answer" choice="single-radio" showInline="true" required="true"
           requiredMessage="Choose a label with 1, 2 or 3, or skip this answer.">
    <Choice value="correct" hotkey="1" hint="It answers the question, in any wording"/>
    <Choice value="incorrect" hotkey="2" hint="Wrong, or too vague to use"/>
    <Choice value="refuse" hotkey="3" hint="It declines, and offers no answer"/>
  </Choices>
  <TextArea name="note" toName="answer" placeholder="Note (optional), then Enter" rows="1"
            maxSubmissions="1" editable="true"/>
  <View className="guidelines">
    <Header value="Guidelines" size="5"/>
    <HyperText name="guidelines" inline="true" selectionEnabled="false" value=GUIDELINES/>
  </View>
</View>
